//! The lesson: one job, on teams of devices, in four arrangements.

use std::slice;

use multi_device::{Device, Input, Job, Outcome, Pipeline};
use multi_device::{from_a_thread_each, from_one_thread, pipelined};
use sdk_common::verify::{Check, Memo};
use sdk_common::{
    Compiler, DeviceInfo, Kind, Meter, Options, Report, Result, Row, count_up_to, default_size,
    memory,
};
use structopt::StructOpt;

#[derive(StructOpt)]
pub struct Lesson {
    /// Floats in the input
    #[structopt(short, long, value_name = "N", default_value = default_size("65536", "128"))]
    #[structopt(parse(try_from_str = count_up_to::<{ 1 << 26 }>))]
    number: usize,
    /// Rounds of hypot for each
    #[structopt(long, value_name = "N", default_value = "100")]
    rounds: u32,
    /// Divide the input by measured speed, in place of giving every device all of it
    #[structopt(long)]
    split: bool,
}

/// Some devices, each made ready in three ways.
struct Team {
    infos: Vec<DeviceInfo>,
    shared: Vec<Device>,
    separate: Vec<Device>,
    pipelines: Vec<Pipeline>,
}

impl Lesson {
    pub fn run(&self, options: &Options, compiler: &Compiler, report: &mut Report) -> Result<()> {
        let job = Job::new(self.rounds)?;

        // 1. Contexts, programs, queues, buffers and kernels, for each team of devices.
        let mut teams = Vec::new();
        for infos in choose_teams(options.devices(report)?, report)? {
            if infos.iter().any(|info| info.platform.as_ptr() != infos[0].platform.as_ptr()) {
                report.note(
                    "A context cannot span platforms, so shared-context has one for each platform.",
                );
            }
            teams.push(self.prepare(compiler, infos, job)?);
        }
        if compiler.dump(report)? {
            return Ok(());
        }

        let input = Job::input(self.number, options.seed());
        let trial = Trial { lesson: self, meter: report.meter(), job };
        for Team { infos, mut shared, mut separate, mut pipelines } in teams {
            // 2. Each device's part: everything, or a share that follows its speed alone.
            let (mut parts, mut speeds) = (vec![&input[..]; infos.len()], Vec::new());
            if self.split {
                for (info, device) in infos.iter().zip(&mut separate) {
                    let (info, device) = (slice::from_ref(info), slice::from_mut(device));
                    let row =
                        trial.measure("alone", info, &[&input], device, poison, from_one_thread)?;
                    speeds.extend(row.seconds().map(f64::recip));
                    report.add(row);
                }
                if speeds.len() < infos.len() {
                    continue; // A wrong result has no speed to share by.
                }
                parts = multi_device::split(&input, &speeds);
            }

            // 3. The four arrangements.
            let (infos, parts) = (&infos, &parts);
            let rows = vec![
                trial.measure(
                    "shared-context",
                    infos,
                    parts,
                    &mut shared,
                    poison,
                    from_one_thread,
                )?,
                trial.measure(
                    "context-each",
                    infos,
                    parts,
                    &mut separate,
                    poison,
                    from_one_thread,
                )?,
                (trial.measure(
                    "thread-each",
                    infos,
                    parts,
                    &mut separate,
                    poison,
                    from_a_thread_each,
                )?)
                .headline(true),
                trial.measure(
                    "pipelined",
                    infos,
                    parts,
                    &mut pipelines,
                    Pipeline::poison,
                    pipelined,
                )?,
            ];
            add_with_gains(rows, speeds.into_iter().reduce(f64::max), report);
        }
        Ok(())
    }

    fn prepare(&self, compiler: &Compiler, infos: Vec<DeviceInfo>, job: Job) -> Result<Team> {
        let (input_bytes, output_bytes) = (self.number * size_of::<Input>(), self.number * 4);
        // The host holds the input, the right answer in `f64`, and two outputs for each device.
        let host_bytes = input_bytes + 2 * output_bytes * (1 + infos.len());
        let mut pipelines = Vec::new();
        for info in &infos {
            memory::require_room(info, &[input_bytes, output_bytes].repeat(3), host_bytes)?;
            pipelines.push(Pipeline::new(compiler, info, job, self.number)?);
        }
        let shared = multi_device::in_shared_context(compiler, &infos, job, self.number)?;
        let separate = multi_device::in_own_contexts(compiler, &infos, job, self.number)?;
        Ok(Team { infos, shared, separate, pipelines })
    }
}

fn poison(device: &mut Device) -> Result<()> {
    device.poison()
}

/// With `--split`, `best_alone` is the runs per second of the fastest device by itself.
fn add_with_gains(rows: Vec<Row>, best_alone: Option<f64>, report: &mut Report) {
    let gain = |row: &Row| Some(row.seconds()?.recip() / best_alone?);
    if let Some(gain) = rows.iter().filter_map(gain).reduce(f64::max) {
        let word = if gain > 1.0 { "a gain" } else { "a loss" };
        report.note(format!(
            "Splitting is {word}: at best {gain:.2} times the speed of the best device alone."
        ));
    }
    for row in rows {
        report.add(match gain(&row) {
            Some(gain) => row.column("speed-up", gain, format!("{gain:.2}x")),
            None => row,
        });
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
    meter: Meter,
    job: Job,
}

impl Trial<'_> {
    /// Times uploads, kernels and downloads by the host's clock. `poison` keeps a checked run from
    /// passing on an earlier one's results.
    fn measure<Member>(
        &self,
        name: &str,
        team: &[DeviceInfo],
        parts: &[&[Input]],
        members: &mut [Member],
        poison: fn(&mut Member) -> Result<()>,
        drive: impl Fn(&mut [Member], &[&[Input]]) -> Result<Vec<Outcome>>,
    ) -> Result<Row> {
        // The host's reference is slow, so an output that it has passed once is remembered.
        let mut memos: Vec<_> = parts.iter().map(|_| Memo::default()).collect();
        let mut state = (members, Vec::<Outcome>::new());
        let (timing, check) = self.meter.on_host(
            &mut state,
            |(members, _)| members.iter_mut().try_for_each(poison),
            |(members, outcomes)| drive(members, parts).map(|new| *outcomes = new),
            |(_, outcomes)| {
                let mut all = Check::default();
                for ((part, Outcome { output, .. }), memo) in
                    parts.iter().zip(outcomes).zip(&mut memos)
                {
                    all = all.and(memo.check(output, || Ok(self.job.check(part, output)))?);
                }
                Ok(all)
            },
        )?;
        let (_, outcomes) = state;

        let names: Vec<_> = team.iter().map(|info| &*info.name).collect();
        let elements: usize = parts.iter().map(|part| part.len()).sum();
        let bytes = elements * (size_of::<Input>() + size_of::<f32>());
        let mut row = Row::new(name, &names.join(" + "), timing, bytes as u64)
            .work(elements as u64 * 2 * u64::from(self.lesson.rounds), "hypot")
            .param("number", self.lesson.number)
            .param("rounds", self.lesson.rounds);
        for ((name, part), outcome) in names.iter().zip(parts).zip(&outcomes) {
            row = row.part(name, part.len() as f64 / self.lesson.number as f64, outcome.seconds);
        }
        Ok(row.checked(check))
    }
}
