//! The engine's rows in a sample's table: one random image through each tuned kernel.

mod data;
mod description;
mod exact;
mod from_host;
mod trial;

use ocl::Queue;
use sdk_common::{
    Compiler, DeviceInfo, Error, Options, Pick, Report, Result, memory, timing, tune,
};

use crate::{Border, Convolver, Filter, Plan, Plane, Rung, Size, Tuning, Values, reference};
pub use data::Data;
pub use description::Description;
use trial::Trial;

/// The most pixels in the input, apron included.
const MAX_PIXELS: usize = 1 << 29;

/// The parameters of the job that come from the sample's own options.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// The size of the output.
    pub size: Size,
    /// The side of the square filter.
    pub filter_width: usize,
    /// The work-group size of the direct kernels, or `None` for each kernel's default.
    pub group: Option<Size>,
}

/// The benchmark of the tuned kernels, which [`Cli::start`](crate::Cli::start) gives.
#[derive(Debug)]
pub struct Benchmark {
    description: Description,
    tuning: Tuning,
    filter: Filter,
    /// The numbers of threads to time the host reference with.
    threads: Vec<usize>,
    options: Options,
    compiler: Compiler,
    /// `None` if `--kernel` names one of the sample's kernels.
    pick: Option<Pick<Rung>>,
}

impl Benchmark {
    pub(crate) fn new(
        description: Description,
        group: Option<Size>,
        threads: &[usize],
        options: &Options,
        compiler: Compiler,
    ) -> Result<Self> {
        let (Description { size, border, filter_width, .. }, [width, height]) =
            (description, description.input_size());
        if filter_width > Filter::MAX_SIDE {
            return Err(Error::Input(format!(
                "--filter-width is past the limit of {}",
                Filter::MAX_SIDE
            )));
        }
        if width.saturating_mul(height) > MAX_PIXELS {
            return Err(Error::Input(format!(
                "the input would be past the limit of {MAX_PIXELS} pixels"
            )));
        }
        let tuning = Tuning { values: Values::Ordinary, group, border, size, ..Tuning::default() };
        let filter = description.filter(&mut sdk_common::seeded(!options.seed()))?;
        Ok(Self {
            description,
            tuning,
            filter,
            threads: threads.into(),
            options: options.clone(),
            compiler,
            pick: None,
        })
    }

    /// Declares that the engine's rungs follow those of the sample, which has `options`.
    pub(crate) fn after_sample(self, options: &Options, report: &mut Report) -> Result<Self> {
        let obstacle = match self.description {
            Description { separable: true, .. } => Some("they do not take --separable"),
            Description { border: Border::Valid, .. } => None,
            _ => Some("they do not read past the image's edge, as --border needs"),
        };
        let pick = options.extend_ladder(Rung::ALL, Pick::All, obstacle, report);
        if self.tuning.group.is_some() && pick.and_then(Pick::named).is_some_and(Rung::is_fft) {
            return Err(Error::Input("--local does not apply to the FFT kernels".into()));
        }
        Ok(Self { pick, ..self })
    }

    /// Times and checks the kernels that `--kernel` asks for.
    ///
    /// # Errors
    ///
    /// If a kernel does not build, the image does not fit in memory, or an OpenCL call fails.
    pub fn add_rows(&self, report: &mut Report) -> Result<()> {
        if self.pick.is_none() && self.threads.is_empty() {
            return Ok(());
        }
        let (device, queue) = self.open(self.options.verify || !self.threads.is_empty(), report)?;
        let trial = self.trial(&device, &queue, report.meter().checks())?;
        if let Some(pick) = self.pick {
            self.add_kernels(pick, (&device, &queue), &trial, report)?;
        }

        let expect = || {
            reference::expect(
                &trial.image,
                self.description.input_size(),
                &self.filter,
                self.tuning.border,
            )
        };
        for &threads in &self.threads {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            let pool = pool.map_err(Error::input("--threads"))?;
            let timing =
                timing::measure_host(self.options.iterations(), || pool.install(expect).map(drop))?;
            let row = self.description.row("host", "host, in f64", timing, &self.filter);
            report.add(row.section("The host reference").param("threads", threads));
        }
        Ok(())
    }

    fn add_kernels(
        &self,
        pick: Pick<Rung>,
        target: (&DeviceInfo, &Queue),
        trial: &Trial,
        report: &mut Report,
    ) -> Result<()> {
        let build = |filter: &Filter, rung| self.plan(&self.compiler, target, filter, rung);
        let rungs = match pick {
            Pick::All => Rung::ALL.iter().copied().map(Some).collect(),
            pick => vec![pick.named()],
        };
        for rung in rungs {
            let is_too_slow =
                pick == Pick::All && self.options.is_simulated() && rung.is_some_and(Rung::is_fft);
            let plan = match is_too_slow {
                true => Err(Error::Unavailable(
                    "it takes minutes to simulate, so it runs only if named".into(),
                )),
                false => build(&self.filter, rung),
            };
            let name = plan
                .as_ref()
                .ok()
                .map(Plan::rung)
                .or(rung)
                .map_or("auto".into(), |rung| rung.to_string());
            report.add_rung(
                &name,
                plan.and_then(|mut plan| trial.measure(&mut plan, rung, build, &report.meter())),
            )?;
        }
        report.note_gpu_rungs("blocked, paired, tensor and fft");

        if pick.named().is_none() {
            let best = build(&self.filter, None)?.rung();
            if report.row(&best.to_string()).is_some() {
                report.set_headline(&best.to_string());
                report.note(format!("auto chooses {best} for this device and filter."));
            }
            if self.tuning.group.is_some() && (pick == Pick::All || best.is_fft()) {
                report.note("The FFT kernels keep their own work-groups, whatever --local says.");
            }
        }
        Ok(())
    }

    /// `--tune`.
    pub(crate) fn tune(&self, report: &mut Report) -> Result<()> {
        let (device, queue) = &self.open(true, report)?;
        let (trial, problem) =
            (self.trial(device, queue, true)?, Plan::problem(device, &self.filter, self.tuning));
        tune::search(&self.compiler, device, &problem, report, |compiler, meter| {
            let build = |filter: &Filter, rung| self.plan(compiler, (device, queue), filter, rung);
            let mut plan = build(&self.filter, None)?;
            // If a candidate cannot be used, `auto` falls back to its usual rungs.
            let tried = compiler.tuned(device, &problem).and_then(|choice| choice.rung(Rung::ALL));
            if tried.is_some_and(|rung| rung != plan.rung()) {
                return Err(Error::Unavailable("it does not suit this device and filter".into()));
            }
            trial.measure(&mut plan, None, build, meter)
        })
    }

    /// `--from-host`.
    pub(crate) fn time_calls(&self, data: Data, report: &mut Report) -> Result<()> {
        let pick = self.options.pick(Rung::ALL, Pick::Auto)?;
        if pick == Pick::All {
            return Err(Error::Input("--from-host runs one kernel; name it, or use auto".into()));
        }
        let (device, queue) = self.open(self.options.verify, report)?;
        let convolver = Convolver::new(
            &self.compiler,
            &device,
            &queue,
            self.filter.clone(),
            self.tuning.border,
        );
        let image =
            data.image(self.description.input_size(), &mut sdk_common::seeded(self.options.seed()));
        let calls = from_host::Calls {
            description: self.description,
            filter: &self.filter,
            device: &device.name,
            queue: &queue,
            compiler: &self.compiler,
        };
        let convolver = convolver.with_rung(pick.named());
        match self.description.bytes {
            true => calls.time(
                convolver,
                &Vec::from_iter(image.into_iter().map(|value| (256.0 * value) as u8)),
                report,
            ),
            false => calls.time(convolver, &image, report),
        }
    }

    fn open(&self, needs_reference: bool, report: &mut Report) -> Result<(DeviceInfo, Queue)> {
        let (device, input_size) = (self.options.device(report)?, self.description.input_size());
        if let Some(group) = self.tuning.group {
            device.limits.require_group(&group, 0).map_err(Error::input("--local"))?;
        }
        // On the host: the image, the result, and the reference's `f64` copies of both.
        let host_bytes = input_size[0] * input_size[1] * if needs_reference { 36 } else { 4 };
        memory::require_room(&device, &[4 * Plane::floats_for(input_size); 3], host_bytes)?;
        let queue = device.open()?;
        Ok((device, queue))
    }

    fn trial<'a>(
        &'a self,
        device: &'a DeviceInfo,
        queue: &'a Queue,
        is_checked: bool,
    ) -> Result<Trial<'a>> {
        Trial::new(
            self.description,
            (device, queue),
            &self.filter,
            &mut sdk_common::seeded(self.options.seed()),
            is_checked,
        )
    }

    /// `None` is the rung that `auto` chooses.
    fn plan(
        &self,
        compiler: &Compiler,
        (device, queue): (&DeviceInfo, &Queue),
        filter: &Filter,
        rung: Option<Rung>,
    ) -> Result<Plan> {
        match rung {
            Some(rung) => Plan::build(compiler, device, queue, filter, rung, self.tuning),
            None => {
                Plan::build_best(compiler, device, queue, filter, self.tuning.size, self.tuning)
            }
        }
    }
}
