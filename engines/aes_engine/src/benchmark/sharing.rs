//! An [`Engine`] from host memory to host memory: on each device alone, and then on all together.

use std::cmp::Ordering;

use sdk_common::memory::Pinned;
use sdk_common::{Compiler, DeviceInfo, Kind, Report, Result, Row};

use super::message::{Message, Workload};
use crate::cipher::{BLOCK, Cipher};
use crate::engine::{Engine, Settings};
use crate::kernel::AesProgram;
use crate::rung::Rung;

pub struct Inputs<'a> {
    pub workload: Workload,
    pub cipher: &'a Cipher,
    pub message: &'a Message,
}

impl Inputs<'_> {
    pub fn alone_and_together(
        &self,
        compiler: &Compiler,
        devices: &[DeviceInfo],
        rung: Option<Rung>,
        report: &mut Report,
    ) -> Result<()> {
        // A lone CPU is split in two, where its driver can, so that there is something to share with.
        let devices = match devices {
            [lone] if lone.kind != Kind::Gpu => lone.split(2).unwrap_or_else(|_| devices.to_vec()),
            _ => devices.to_vec(),
        };
        // A new engine would run its known-answer test, and `--dump` only builds.
        if compiler.is_dumping() {
            let build = |device: &DeviceInfo| {
                AesProgram::build(compiler, &device.open()?.context(), device, self.cipher, rung)
                    .map(drop)
            };
            return devices.iter().try_for_each(build);
        }
        let (input, meter) = (&self.message.input, report.meter());
        let alignment =
            devices.iter().map(|device| device.limits.alignment_bytes).fold(BLOCK, usize::max);
        let chunk_bytes = input.len().div_ceil(self.workload.chunks).next_multiple_of(alignment);
        let settings = Settings { rung, chunk_bytes, ..Settings::default() };
        let mut engine = Engine::new(compiler, &devices, self.cipher, settings)?;
        let mut output = Pinned::new(&devices[0].open()?, input.len())?;

        // `measure` returns the report's row, and the bytes that each device took in the last run.
        let mut measure = |name: &str, only: Option<usize>| -> Result<(Row, Vec<u64>)> {
            let mut taken = Vec::new();
            let poison = |output: &mut Pinned| {
                output.fill(0xff);
                Ok(())
            };
            let run = |output: &mut Pinned| {
                taken = engine.process_blocks(self.cipher, input, output, only)?;
                Ok(())
            };
            let (timing, check) =
                meter.on_host(&mut output, poison, run, |output| Ok(self.message.check(output)))?;

            let used = only.map_or(0..devices.len(), |index| index..index + 1);
            let names = Vec::from_iter(devices[used.clone()].iter().map(|device| &*device.name));
            let mut rungs = Vec::from_iter(engine.rungs()[used].iter().map(Rung::to_string));
            rungs.dedup();
            let row =
                self.workload.row(name, &names.join(" + "), timing).section(Report::FROM_HOST);
            let row = row
                .param("kernel", rungs.join(" + "))
                .param("chunks", input.len().div_ceil(chunk_bytes));
            Ok((row.checked(check), taken))
        };

        // A GPU's transfers are slower after a CPU has worked on the same message. CPUs are last in the list,
        // and go first here, so that a GPU's `alone` has that cost too, and can be compared with `together`.
        let mut alone = Vec::new();
        for index in (0..devices.len()).rev().filter(|_| devices.len() > 1) {
            alone.insert(0, measure("alone", Some(index))?.0);
        }
        let (mut together, taken) = measure("together", None)?;
        for (device, &bytes) in devices.iter().zip(&taken) {
            together = together.part(&device.name, bytes as f64 / input.len() as f64, None);
        }
        let seconds = |row: &Row| row.seconds().unwrap_or(f64::INFINITY);
        let best_alone = alone.iter().min_by(|a, b| seconds(a).total_cmp(&seconds(b)));
        let sharers = taken.iter().filter(|&&bytes| bytes > 0).count();
        if let Some(verdict) = best_alone.and_then(|best| verdict(&together, best, sharers)) {
            report.note(verdict);
        }
        alone.into_iter().try_for_each(|row| report.add_rung("alone", Ok(row)))?;
        report.add_rung("together", Ok(together))
    }
}

/// Whether sharing was faster, if both rows are right.
fn verdict(together: &Row, best_alone: &Row, sharers: usize) -> Option<String> {
    let gain = best_alone.seconds()? / together.seconds()?;
    Some(match together.compare_time(best_alone) {
        _ if sharers == 1 => "Sharing would not be faster here, so in `together` the scheduler gave one device the whole message.".into(),
        Some(Ordering::Less) => format!("Sharing is faster: `together` has {gain:.2} times the speed of the best `alone`."),
        Some(Ordering::Greater) => format!("Sharing is slower: `together` has {gain:.2} times the speed of the best `alone`."),
        Some(Ordering::Equal) => "Sharing makes no clear difference: `together` and the best `alone` differ by no more than repeated runs do.".into(),
        None => "Sharing cannot be judged from one timed run; give -i 3 or more.".into(),
    })
}
