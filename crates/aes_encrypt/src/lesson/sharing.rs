//! Scenario 3: from host memory to host memory, on each device alone and then on all together. The
//! scenario runs the library's [`Engine`], whose scheduler is in `src/engine/scheduler.rs`.

use std::slice;

use aes_encrypt::{Engine, Rung, Settings};
use sdk_common::memory::Pinned;
use sdk_common::{Compiler, Report, Result, Row};

use super::{Job, ReadyDevice};

/// Two speeds whose ratio is below this count as a tie, since either may win from run to run.
const TIE: f64 = 1.05;

pub fn alone_and_together(
    job: &Job,
    team: &[ReadyDevice],
    compiler: &Compiler,
    rung: Option<Rung>,
    report: &mut Report,
) -> Result<()> {
    let devices: Vec<_> = team.iter().map(|ready| ready.device.clone()).collect();
    let mut settings = Settings::default();
    settings.rung = rung;
    settings.chunk_bytes = job.chunks.iter().map(|chunk| chunk.len()).fold(0, usize::max);
    let mut engine = Engine::new(compiler, &devices, &job.cipher, settings)?;
    let mut output = Pinned::new(&team[0].queue, job.input.len())?;

    // `measure` returns the report's row, and the bytes that each device took in the last run.
    let mut measure = |name: &str, only: Option<usize>| -> Result<(Row, Vec<u64>)> {
        let mut taken = Vec::new();
        let poison = |output: &mut Pinned| {
            output.fill(0xff);
            Ok(())
        };
        let run = |output: &mut Pinned| {
            taken = engine.process_blocks(&job.cipher, &job.input, output, only)?;
            Ok(())
        };
        let (timing, check) =
            job.meter.on_host(&mut output, poison, run, |output| Ok(job.check(output)))?;
        let team = only.map_or(team, |index| slice::from_ref(&team[index]));
        Ok((job.row(name, team, timing, 1).checked(check), taken))
    };

    let mut best_alone: Option<f64> = None;
    for index in (0..team.len()).filter(|_| team.len() > 1) {
        let (row, _) = measure("alone", Some(index))?;
        best_alone = best_alone.into_iter().chain(row.seconds()).reduce(f64::min);
        report.add(row);
    }

    let (mut row, taken) = measure("together", None)?;
    for (device, &bytes) in devices.iter().zip(&taken) {
        row = row.part(&device.name, bytes as f64 / job.input.len() as f64, None);
    }
    if let Some(gain) = best_alone.zip(row.seconds()).map(|(alone, together)| alone / together) {
        row = row.column("speed-up", gain, format!("{gain:.2}x"));
        let sharers = taken.iter().filter(|&&bytes| bytes > 0).count();
        report.note(verdict(gain, sharers));
    }
    report.add(row);
    Ok(())
}

fn verdict(gain: f64, sharers: usize) -> String {
    match gain {
        _ if sharers == 1 => {
            "Sharing does not pay here, so the scheduler gave one device the whole job.".into()
        }
        _ if gain >= TIE => {
            format!("Sharing pays: it is {gain:.2} times as fast as the best device alone.")
        }
        _ if gain * TIE > 1.0 => "Sharing is level with the best device alone, within 5%.".into(),
        _ => format!(
            "Sharing loses here: it has {gain:.2} times the speed of the best device alone."
        ),
    }
}
