//! The engine's rows in a sample's table. They time the sums and the conversions of one random
//! orchard in both layouts, and a plain copy for comparison.

mod from_host;
pub mod records;
pub mod trial;
pub mod verdict;

use sdk_common::{Compiler, Error, Options, Pick, Report, Result, default_size};

use crate::orchard::Orchard;
use crate::rung::Rung;
use trial::{LAYOUTS, MAX_ELEMENTS, Trial, Work};

/// The orchard that the benchmark works on.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// The number of records, or `None` for the default.
    pub trees: Option<usize>,
    /// The number of fields in a record.
    pub apples: usize,
    /// How many fields a sum reads. With `None` it reads all of them, and two extra rows of the
    /// table time a sum that reads an eighth of them.
    pub touch: Option<usize>,
}

/// The benchmark of the tuned kernels, which [`Cli::start`](crate::Cli::start) gives.
#[derive(Debug)]
pub struct Benchmark {
    orchard: Orchard,
    touch: Option<usize>,
    options: Options,
    compiler: Compiler,
    /// `None` if `--kernel` names one of the sample's kernels.
    pick: Option<Pick<Rung>>,
}

impl Benchmark {
    pub(crate) fn new(workload: Workload, options: &Options, compiler: Compiler) -> Result<Self> {
        let orchard = Orchard {
            trees: workload.trees.unwrap_or(default_size(4096, 64)),
            apples: workload.apples,
        };
        if orchard.trees.saturating_mul(orchard.apples) > MAX_ELEMENTS {
            return Err(Error::Input(format!(
                "number times size is past the limit of {MAX_ELEMENTS}"
            )));
        }
        Ok(Self { orchard, touch: workload.touch, options: options.clone(), compiler, pick: None })
    }

    /// Declares that the engine's rungs follow those of the sample, which has `options`.
    pub(crate) fn after_sample(self, options: &Options, report: &mut Report) -> Self {
        Self { pick: options.extend_ladder(Rung::ALL, Pick::Auto, None, report), ..self }
    }

    /// Times and checks the kernels that `--kernel` asks for.
    ///
    /// # Errors
    ///
    /// If a kernel does not build, the orchard does not fit in memory, or an OpenCL call fails.
    pub fn add_rows(&self, report: &mut Report) -> Result<()> {
        let Some(pick) = self.pick else { return Ok(()) };
        let (rungs, [sums, partial_sums, conversions]) =
            (trial::rungs(pick, Rung::ALL), self.works());
        let mut trial = self.trial(report)?;
        trial.add(&self.compiler, &sums, &rungs)?;
        trial.add(&self.compiler, &conversions, &rungs)?;
        trial.add(&self.compiler, &partial_sums, &[pick.named()])?;

        // The sample may have timed a copy already.
        let results = trial.run(self.options.seed(), &report.meter(), report.row("copy"))?;
        verdict::sentences(&results, self.orchard.apples)
            .into_iter()
            .for_each(|sentence| report.note(sentence));
        report.note_gpu_rungs("gpu");
        results.into_iter().for_each(|result| report.add(result.row));
        Ok(())
    }

    /// `--tune`.
    pub(crate) fn tune(&self, report: &mut Report) -> Result<()> {
        self.trial(report)?.tune(
            &self.compiler,
            &self.works().concat(),
            self.options.seed(),
            report,
        )
    }

    /// `--from-host`.
    pub(crate) fn time_calls(&self, report: &mut Report) -> Result<()> {
        from_host::run(
            self.orchard,
            &self.options.device(report)?,
            &self.options,
            &self.compiler,
            report,
        )
    }

    fn trial(&self, report: &mut Report) -> Result<Trial> {
        let device = self.options.device(report)?;
        Trial::new(&self.compiler, &device, &device.open()?, self.orchard)
    }

    /// The sums, the sums of a few fields, and the conversions.
    fn works(&self) -> [Vec<Work>; 3] {
        let apples = self.orchard.apples;
        let sums = LAYOUTS.map(|layout| Work::Sum(layout, self.touch.unwrap_or(apples)));
        // Most real workloads read only a few of a record's many fields.
        let mut partial_sums = Vec::new();
        if self.touch.is_none() && apples > 1 {
            partial_sums.extend(LAYOUTS.map(|layout| Work::Touch(layout, apples.div_ceil(8))));
        }
        [sums.into(), partial_sums, LAYOUTS.map(Work::Convert).into()]
    }
}
