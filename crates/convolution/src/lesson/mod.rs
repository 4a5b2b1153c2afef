//! The lesson: one random image through every rung of the ladder.

mod data;
mod exact;
mod from_host;
mod trial;

use convolution::{Border, Convolver, Filter, Plan, Plane, Rung, Size, Tuning, Values, reference};
use rand::{Rng, RngExt};
use sdk_common::timing::{self, Timing};
use sdk_common::{
    Compiler, Error, Options, Pick, Report, Result, Row, count_up_to, default_size, memory, tune,
};
use structopt::StructOpt;

use data::Data;
use trial::Trial;

/// The most pixels in the input, apron included.
const MAX_PIXELS: usize = 1 << 29;

#[derive(StructOpt)]
pub struct Lesson {
    /// Width of the output
    #[structopt(short = "x", long, value_name = "N", default_value = default_size("2048", "64"))]
    #[structopt(parse(try_from_str = count_up_to::<MAX_PIXELS>))]
    width: usize,
    /// Height of the output
    #[structopt(short = "y", long, value_name = "N", default_value = default_size("2048", "64"))]
    #[structopt(parse(try_from_str = count_up_to::<MAX_PIXELS>))]
    height: usize,
    /// Side of the square filter
    #[structopt(short, long, value_name = "N", default_value = "7")]
    #[structopt(parse(try_from_str = count_up_to::<{ Filter::MAX_SIDE }>))]
    filter_width: usize,
    /// Use a Gaussian, which is a column times a row, in place of random weights
    #[structopt(long)]
    separable: bool,
    /// What lies past the input's edge; with any but `valid`, the input is the output's size
    #[structopt(long, value_name = "MODE", default_value = "valid", possible_values = Border::NAMES)]
    border: Border,
    /// Time whole calls from a slice to a slice, transfers included, in place of the kernels
    #[structopt(long, conflicts_with = "local")]
    from_host: bool,
    /// With --from-host, what the image shows [default: random]
    #[structopt(long, value_name = "KIND", requires = "from-host", possible_values = Data::NAMES)]
    data: Option<Data>,
    /// With --from-host, filter 8-bit pixels in place of floats
    #[structopt(long, requires = "from-host")]
    bytes: bool,
    /// Work-group of the direct rungs, such as 16x16
    #[structopt(long, value_name = "WxH", parse(try_from_str = group))]
    local: Option<Size>,
    /// Also time the host reference with each of these thread counts, such as 1,2,4
    #[structopt(long, value_name = "LIST", parse(try_from_str = thread_counts))]
    threads: Option<Box<[usize]>>,
    /// Time the rungs and their shapes for this filter, and keep the fastest for `auto`
    #[structopt(long, conflicts_with_all = &["from-host", "local", "threads"])]
    tune: bool,
}

fn group(text: &str) -> Result<Size, String> {
    let (width, height) = text.split_once(['x', 'X']).ok_or("give WxH, such as 16x16")?;
    Ok([count_up_to::<65_536>(width)?, count_up_to::<65_536>(height)?])
}

fn thread_counts(text: &str) -> Result<Box<[usize]>, String> {
    text.split(',').map(|count| count_up_to::<1024>(count.trim())).collect()
}

impl Lesson {
    pub fn run(&self, options: &Options, compiler: &Compiler, report: &mut Report) -> Result<()> {
        let pick = options.pick(Rung::ALL, Pick::All)?;
        let output_size = [self.width, self.height];
        let input_size = self.input_size();
        let pixels = input_size[0].saturating_mul(input_size[1]);
        if pixels > MAX_PIXELS {
            return Err(Error::Input(format!(
                "the input would be past the limit of {MAX_PIXELS} pixels"
            )));
        }
        if self.local.is_some() && pick.named().is_some_and(Rung::is_fft) {
            return Err(Error::Input("--local does not apply to the FFT rungs".into()));
        }

        // 1. A device, with a context and a queue.
        let device = options.device(report)?;
        if let Some(group) = self.local {
            device.limits.require_group(&group, 0).map_err(Error::input("--local"))?;
        }
        // On the host: the image, the result, and the reference's `f64` copies of both.
        let is_checked = options.verify || self.tune;
        let host_bytes = pixels * if is_checked || self.threads.is_some() { 36 } else { 4 };
        let planes = [4 * Plane::floats_for(input_size); 3];
        memory::require_room(&device, &planes, host_bytes)?;
        let queue = device.open()?;

        // 2. A program and a kernel for each rung that the device's limits allow.
        let mut random = sdk_common::seeded(options.seed());
        let filter = self.filter(&mut random)?;
        if self.from_host {
            let convolver = Convolver::new(compiler, &device, &queue, filter.clone(), self.border);
            let name = &device.name;
            return if self.bytes {
                let to_byte = |value: f32| (256.0 * value) as u8;
                self.run_from_host((convolver, to_byte), &filter, name, options, compiler, report)
            } else {
                self.run_from_host((convolver, f32::from), &filter, name, options, compiler, report)
            };
        }
        let mut tuning = Tuning::default();
        (tuning.values, tuning.group, tuning.border) = (Values::Ordinary, self.local, self.border);
        tuning.size = output_size;
        let build_with = |compiler: &Compiler, filter: &Filter, rung: Option<Rung>| match rung {
            Some(rung) => Plan::build(compiler, &device, &queue, filter, rung, tuning),
            None => Plan::build_best(compiler, &device, &queue, filter, output_size, tuning),
        };
        if self.tune {
            let trial = Trial::new(self, (&device, &queue), &filter, &mut random, true)?;
            let problem = Plan::problem(&device, &filter, tuning);
            return tune::search(compiler, &device, &problem, report, |compiler, meter| {
                let build = |filter: &Filter, rung| build_with(compiler, filter, rung);
                let mut plan = build(&filter, None)?;
                // Where a candidate cannot be used, `auto` goes on to its usual rungs.
                let tried =
                    compiler.tuned(&device, &problem).and_then(|choice| choice.rung(Rung::ALL));
                if tried.is_some_and(|rung| rung != plan.rung()) {
                    return Err(Error::Unavailable(
                        "it does not suit this device and filter".into(),
                    ));
                }
                trial.measure(&mut plan, None, build, meter)
            });
        }
        let build = |filter: &Filter, rung| build_with(compiler, filter, rung);
        let mut plans = Vec::new();
        for &rung in Rung::ALL.iter().filter(|&&rung| [Pick::All, Pick::Only(rung)].contains(&pick))
        {
            let plan = match pick == Pick::All && rung.is_fft() && options.is_simulated() {
                true => Err(Error::Unavailable(
                    "it takes minutes to simulate, so it runs only if named".into(),
                )),
                false => build(&filter, Some(rung)),
            };
            plans.extend(report.unless_skipped(rung, plan)?);
        }
        let mut auto = None;
        if pick.named().is_none() {
            let best = build(&filter, None)?;
            auto = Some(best.rung());
            plans.extend((pick == Pick::Auto).then_some(best));
        }
        if compiler.dump(report)? {
            return Ok(());
        }

        // 3. The image on the device, and the right answer on the host.
        let trial = Trial::new(self, (&device, &queue), &filter, &mut random, is_checked)?;

        // 4. Each rung in turn: poison the output, time the kernels, compare.
        let mut first_seconds = None;
        for plan in &mut plans {
            let rung = plan.rung();
            let wanted = (pick != Pick::Auto).then_some(rung);
            let mut row = trial.measure(plan, wanted, build, &report.meter())?;
            let first = *first_seconds.get_or_insert(row.seconds());
            if let (Pick::All, Some(first), Some(own)) = (pick, first, row.seconds()) {
                let gain = first / own;
                row = row.column("speed-up", gain, format!("{gain:.2}x"));
            }
            report.add(row.headline(Some(rung) == auto));
        }
        report.note_gpu_rungs("image, tiled, registers, blocked, paired, tensor and fft");
        if let Some(why) = plans.iter().find_map(Plan::stand_in) {
            let replaced = plans.iter().filter(|plan| plan.stand_in().is_some());
            let names = Vec::from_iter(replaced.map(|plan| plan.rung().to_string())).join(", ");
            report.note(format!("careful stands in for {names}, in its own work-groups: {why}."));
        }
        if let Some(rung) = auto {
            report.note(format!("auto chooses {rung} for this device and filter."));
            if rung.is_fft() && self.local.is_some() {
                report.note("The FFT rungs keep their own work-groups, whatever --local says.");
            }
        }

        let expect = || reference::expect(&trial.image, input_size, &filter, self.border);
        for &threads in self.threads.iter().flatten() {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            let pool = pool.map_err(Error::input("--threads"))?;
            let timing =
                timing::measure_host(options.iterations(), || pool.install(expect).map(drop))?;
            report.add(self.row("host", "host, in f64", timing, &filter).param("threads", threads));
        }
        Ok(())
    }

    fn input_size(&self) -> Size {
        let apron = if self.border == Border::Valid { self.filter_width - 1 } else { 0 };
        [self.width + apron, self.height + apron]
    }

    /// Weights that sum to 1.
    fn filter(&self, random: &mut impl Rng) -> Result<Filter> {
        let side = self.filter_width;
        let normalise = |weights: Vec<f64>| -> Vec<f64> {
            let sum: f64 = weights.iter().sum();
            weights.iter().map(|weight| weight / sum).collect()
        };
        if self.separable {
            let (middle, sigma) = ((side - 1) as f64 / 2.0, side as f64 / 8.0);
            let bell = (0..side).map(|x| (-0.5 * ((x as f64 - middle) / sigma).powi(2)).exp());
            let line = normalise(bell.collect());
            return Filter::separable(&line, &line);
        }
        let weights = (0..side * side).map(|_| 1.0 - random.random::<f64>());
        Filter::new(side, side, &normalise(weights.collect()))
    }

    /// Rates count each pixel once, and the operations of the direct sum even for the FFT.
    fn row(&self, name: impl ToString, device: &str, timing: Timing, filter: &Filter) -> Row {
        let outputs = (self.width * self.height) as u64;
        let inputs: usize = self.input_size().iter().product();
        let pixel_bytes = if self.bytes { 1 } else { 4 };
        Row::new(name, device, timing, pixel_bytes * (inputs as u64 + outputs))
            .flops(2 * outputs * filter.multiply_adds() as u64)
            .param("width", self.width)
            .param("height", self.height)
            .param("filter_width", self.filter_width)
            .param("filter", if self.separable { "separable" } else { "dense" })
    }
}
