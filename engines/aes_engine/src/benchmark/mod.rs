//! The engine's rows in a sample's table: each tuned kernel alone, and then whole messages from host
//! memory and back.

mod from_host;
mod message;
mod sharing;

use std::slice;

use ocl::Queue;
use sdk_common::{Compiler, DeviceInfo, Meter, Options, Pick, Report, Result, Row, memory, tune};

use crate::cipher::Cipher;
use crate::kernel::AesProgram;
use crate::rung::Rung;
use message::Message;
pub use message::Workload;

/// The benchmark of the tuned kernels, which [`Cli::start`](crate::Cli::start) gives.
#[derive(Debug)]
pub struct Benchmark {
    workload: Workload,
    cipher: Cipher,
    options: Options,
    compiler: Compiler,
    /// `None` if `--kernel` names one of the sample's kernels.
    pick: Option<Pick<Rung>>,
}

impl Benchmark {
    pub(crate) fn new(workload: Workload, options: &Options, compiler: Compiler) -> Result<Self> {
        let cipher = workload.cipher(options.seed())?;
        Ok(Self { workload, cipher, options: options.clone(), compiler, pick: None })
    }

    /// Declares that the engine's rungs follow those of the sample, which has `options`.
    pub(crate) fn after_sample(self, options: &Options, report: &mut Report) -> Self {
        Self { pick: options.extend_ladder(Rung::ALL, Pick::All, None, report), ..self }
    }

    /// Times and checks the kernels that `--kernel` asks for.
    ///
    /// # Errors
    ///
    /// If a kernel does not build, the message does not fit in memory, or an OpenCL call fails.
    pub fn add_rows(&self, report: &mut Report) -> Result<()> {
        let Some(pick) = self.pick else { return Ok(()) };
        // A named rung may suit only some of the devices, and then only those take part.
        let (mut devices, mut chosen) = (Vec::new(), Vec::new());
        for device in self.options.devices(report)? {
            if let Some((_, program)) = report
                .unless_skipped(&device.name, self.build(&self.compiler, &device, pick.named()))?
            {
                chosen.push(program.rung());
                devices.push(device);
            }
        }
        let Some(first) = devices.first() else { return Ok(()) };
        let message = self.message(&devices)?;

        for &rung in Rung::ALL.iter().filter(|&&rung| pick == Pick::All || rung == chosen[0]) {
            let row =
                self.kernel_alone(&self.compiler, first, Some(rung), &message, &report.meter());
            report.add_rung(&rung.to_string(), row.map(|row| row.section(Report::KERNEL_ALONE)))?;
        }
        report.note_gpu_rungs("skewed and nvidia");
        // --explain would only count the same kernel's accesses again.
        if !self.options.explain {
            let settings = sharing::Inputs {
                workload: self.workload,
                cipher: &self.cipher,
                message: &message,
            };
            settings.alone_and_together(&self.compiler, &devices, pick.named(), report)?;
        }
        report.set_headline(&chosen[0].to_string());
        Ok(())
    }

    /// `--tune`.
    pub(crate) fn tune(&self, report: &mut Report) -> Result<()> {
        for device in &self.options.devices(report)? {
            let (problem, message) =
                (AesProgram::problem(device, &self.cipher), self.message(slice::from_ref(device))?);
            tune::search(&self.compiler, device, &problem, report, |compiler, meter| {
                self.kernel_alone(compiler, device, None, &message, meter)
            })?;
        }
        Ok(())
    }

    /// `--from-host`.
    pub(crate) fn time_calls(&self, report: &mut Report) -> Result<()> {
        let devices = self.options.devices(report)?;
        from_host::run(
            self.workload.size,
            &devices,
            &self.cipher,
            &self.options,
            &self.compiler,
            report,
        )
    }

    /// GPUs come first in `devices`, so if there is a GPU, its driver pins the message.
    fn message(&self, devices: &[DeviceInfo]) -> Result<Message> {
        Message::random(
            self.workload.size,
            self.options.seed(),
            &self.cipher,
            devices,
            &devices[0].open()?,
        )
    }

    fn build(
        &self,
        compiler: &Compiler,
        device: &DeviceInfo,
        rung: Option<Rung>,
    ) -> Result<(Queue, AesProgram)> {
        let queue = device.open()?;
        let program = AesProgram::build(compiler, &queue.context(), device, &self.cipher, rung)?;
        Ok((queue, program))
    }

    /// Times one launch over data that is already on the device.
    fn kernel_alone(
        &self,
        compiler: &Compiler,
        device: &DeviceInfo,
        rung: Option<Rung>,
        message: &Message,
        meter: &Meter,
    ) -> Result<Row> {
        let (queue, program) = self.build(compiler, device, rung)?;
        let input = memory::upload(&queue, &message.input)?;
        let output = memory::buffer(&queue, input.len())?;
        let mut kernel = program.kernel(&queue, &self.cipher)?;

        let launch = || Ok(vec![kernel.enqueue(&input, &output, input.len(), 0)?]);
        let check = || Ok(message.check(&memory::download(&output)?));
        let (timing, check) = meter.on_device(device, &output, launch, check)?;
        Ok(self.workload.row(program.rung(), &device.name, timing).checked(check))
    }
}
