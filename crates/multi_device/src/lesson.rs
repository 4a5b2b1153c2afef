//! The lesson: one job, on teams of devices, in three arrangements.

use std::slice;

use multi_device::{Device, Input, Job, Outcome, from_a_thread_each, from_one_thread};
use sdk_common::verify::Check;
use sdk_common::{
    Compiler, DeviceInfo, Kind, Options, Report, Result, Row, count_up_to, memory, timing,
};
use structopt::StructOpt;

#[derive(StructOpt)]
pub struct Lesson {
    /// Floats in the input
    #[structopt(short, long, value_name = "N", default_value = "65536")]
    #[structopt(parse(try_from_str = count_up_to::<{ 1 << 26 }>))]
    number: usize,
    /// Rounds of hypot for each
    #[structopt(long, value_name = "N", default_value = "100")]
    rounds: u32,
    /// Divide the input by measured speed, in place of giving every device all of it
    #[structopt(long)]
    split: bool,
}

type Driver = fn(&mut [Device], &[&[Input]]) -> Result<Vec<Outcome>>;

impl Lesson {
    pub fn run(&self, options: &Options, compiler: &Compiler, report: &mut Report) -> Result<()> {
        let job = Job::new(self.rounds)?;

        // 1. Contexts, programs, queues, buffers and kernels, for each team of devices.
        let mut teams = Vec::new();
        for team in choose_teams(options.devices(report)?, report)? {
            for info in &team {
                memory::require_room(
                    info,
                    &[4 * self.number; 4],
                    (12 + 8 * team.len()) * self.number,
                )?;
            }
            let shared = multi_device::in_shared_context(compiler, &team, job, self.number)?;
            let separate = multi_device::in_own_contexts(compiler, &team, job, self.number)?;
            if shared.iter().any(|device| device.context().as_ptr() != shared[0].context().as_ptr())
            {
                report.note(
                    "A context cannot span platforms, so shared-context has one for each platform.",
                );
            }
            teams.push((team, shared, separate));
        }
        if compiler.dump(report)? {
            return Ok(());
        }

        let input = Job::input(self.number, options.seed());
        let trial = Trial { lesson: self, options, job };
        for (team, mut shared, mut separate) in teams {
            // 2. Each device's part: everything, or a share that follows its speed alone.
            let (mut parts, mut speeds) = (vec![&input[..]; team.len()], Vec::new());
            if self.split {
                for (info, device) in team.iter().zip(&mut separate) {
                    let (info, device) = (slice::from_ref(info), slice::from_mut(device));
                    let row = trial.measure("alone", info, device, from_one_thread, &[&input])?;
                    speeds.extend(row.seconds().map(f64::recip));
                    report.add(row);
                }
                if speeds.len() < team.len() {
                    continue; // a wrong result has no speed to share by
                }
                parts = multi_device::split(&input, &speeds);
            }

            // 3. The three arrangements.
            let rows = [
                trial.measure("shared-context", &team, &mut shared, from_one_thread, &parts)?,
                trial.measure("context-each", &team, &mut separate, from_one_thread, &parts)?,
                trial
                    .measure("thread-each", &team, &mut separate, from_a_thread_each, &parts)?
                    .headline(true),
            ];
            let best_alone = speeds.into_iter().reduce(f64::max);
            let gain = |row: &Row| Some(1.0 / (row.seconds()? * best_alone?));
            if let Some(gain) = rows.iter().filter_map(gain).reduce(f64::max) {
                let word = if gain > 1.0 { "a gain" } else { "a loss" };
                report.note(format!("Splitting is {word}: at best {gain:.2} times the speed of the best device alone."));
            }
            for row in rows {
                report.add(match gain(&row) {
                    Some(gain) => row.metric("speed_up", gain),
                    None => row,
                });
            }
        }
        Ok(())
    }
}

/// A CPU with a GPU, and all GPUs. Failing both, whatever there is, with a lone device split.
fn choose_teams(devices: Vec<DeviceInfo>, report: &mut Report) -> Result<Vec<Vec<DeviceInfo>>> {
    let of_kind = |kind| devices.iter().filter(move |device| device.kind == kind).cloned();
    let mixed = of_kind(Kind::Gpu).take(1).chain(of_kind(Kind::Cpu).take(1)).collect();
    let mut teams: Vec<Vec<_>> = vec![mixed, of_kind(Kind::Gpu).collect()];
    teams.retain(|team| team.len() > 1);
    if teams.is_empty() {
        let halves = match &devices[..] {
            [lone] => report.unless_skipped("sub-devices", lone.split(2))?,
            _ => None,
        };
        return Ok(vec![halves.unwrap_or(devices)]);
    }
    for device in &devices {
        if !teams.iter().flatten().any(|member| member.id == device.id) {
            report.note(format!(
                "{} is left out: the teams are a GPU with a CPU, and all GPUs. Choose it with -p and -d.",
                device.name
            ));
        }
    }
    Ok(teams)
}

struct Trial<'a> {
    lesson: &'a Lesson,
    options: &'a Options,
    job: Job,
}

impl Trial<'_> {
    /// Times uploads, kernels and downloads by the host's clock, and checks the last run.
    fn measure(
        &self,
        name: &str,
        team: &[DeviceInfo],
        devices: &mut [Device],
        drive: Driver,
        parts: &[&[Input]],
    ) -> Result<Row> {
        devices.iter().try_for_each(Device::poison)?;
        let mut outcomes = Vec::new();
        let timing = timing::measure_host(self.options.iterations(), || {
            outcomes = drive(devices, parts)?;
            Ok(())
        })?;
        let checks =
            parts.iter().zip(&outcomes).map(|(part, done)| self.job.check(part, &done.output));
        let check = self.options.verify.then(|| checks.fold(Check::default(), Check::and));

        let names: Vec<_> = team.iter().map(|info| &*info.name).collect();
        let elements: usize = parts.iter().map(|part| part.len()).sum();
        let mut row = Row::new(name, &names.join(" + "), timing, 8 * elements as u64)
            .param("number", self.lesson.number)
            .param("rounds", self.lesson.rounds);
        for ((name, part), outcome) in names.iter().zip(parts).zip(&outcomes) {
            row = row.part(name, part.len() as f64 / self.lesson.number as f64, outcome.seconds);
        }
        Ok(row.checked(check))
    }
}
