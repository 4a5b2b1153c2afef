//! The lesson: the kernel alone, and then three ways to spread one job over devices.

mod from_host;
mod job;
mod scenarios;
mod sharing;

use aes_encrypt::{AesProgram, BLOCK, Cipher, Rung};
use ocl::{Context, Queue};
use sdk_common::{Compiler, DeviceInfo, Error, Kind, Options, Pick, Report, Result};
use sdk_common::{count_up_to, default_size, tune};
use structopt::StructOpt;

use crate::mode::ModeName;
use job::Job;

const MAX_SIZE: u64 = 4 << 30;

#[derive(StructOpt)]
pub struct Lesson {
    /// Bytes to encrypt, up to 4GiB; suffixes such as kB and MiB work
    #[structopt(long, value_name = "BYTES", default_value = default_size("32MiB", "8192"))]
    #[structopt(parse(try_from_str = size))]
    size: usize,
    /// Pieces to cut them into
    #[structopt(long, value_name = "N", default_value = default_size("64", "1"))]
    #[structopt(parse(try_from_str = count_up_to::<65_536>))]
    chunks: usize,
    /// Mode of operation: ecb or ctr
    #[structopt(long, value_name = "MODE", default_value = "ecb")]
    mode: ModeName,
    /// Size of the random key
    #[structopt(long, value_name = "BITS", default_value = "128")]
    #[structopt(possible_values = &["128", "192", "256"])]
    key_bits: usize,
    /// Decrypt the random bytes
    #[structopt(long)]
    decrypt: bool,
    /// Time whole calls of the library on a slice, in place of the scenarios
    #[structopt(long, conflicts_with = "tune")]
    from_host: bool,
    /// Time the constant-time rungs on each device, and keep the fastest for `auto`
    #[structopt(long)]
    tune: bool,
}

fn size(text: &str) -> Result<usize, &'static str> {
    let bytes = parse_size::parse_size(text).ok().filter(|bytes| (1..=MAX_SIZE).contains(bytes));
    bytes.and_then(|bytes| bytes.try_into().ok()).ok_or("give a size from 1 to 4GiB, such as 64MiB")
}

/// A device that is ready to work: a context that holds it, a queue, and a program.
struct ReadyDevice {
    device: DeviceInfo,
    context: Context,
    queue: Queue,
    program: AesProgram,
}

impl Lesson {
    pub fn run(&self, options: &Options, compiler: &Compiler, report: &mut Report) -> Result<()> {
        let pick = options.pick(Rung::ALL, Pick::Auto)?;
        let devices = options.devices(report)?;
        let cipher = Job::cipher(self, options)?;
        if self.tune {
            return self.tune(&devices, &cipher, options, compiler, report);
        }

        if self.from_host {
            let size = self.size.next_multiple_of(BLOCK);
            return from_host::run(size, &devices, &cipher, options, compiler, report);
        }

        // A named rung may suit only some of the devices, and then only those take part.
        let builder = Builder { compiler, cipher: &cipher, rung: pick.named() };
        let mut able = Vec::new();
        for device in &devices {
            able.extend(report.unless_skipped(&device.name, builder.alone(device))?);
        }
        let Some(first) = able.first() else {
            return Ok(());
        };
        let devices: Vec<_> = able.iter().map(|ready| ready.device.clone()).collect();

        // Everything is built before anything runs, so that `--dump` can stop here.
        let mut ladder = Vec::new();
        let chosen = first.program.rung();
        for &rung in Rung::ALL.iter().filter(|&&rung| pick == Pick::All || rung == chosen) {
            let builder = Builder { rung: Some(rung), ..builder };
            ladder.extend(
                report.unless_skipped(rung, builder.within(&first.context, &first.device))?,
            );
        }
        let cpu = able.iter().find(|ready| ready.device.kind == Kind::Cpu);
        let cpu = cpu.ok_or(Error::Unavailable("no CPU device is among those chosen".into()));
        let cpu = report.unless_skipped("one-cpu", cpu)?;
        let team =
            report.unless_skipped("in-turn", stand_ins_for_gpus(&devices))?.unwrap_or_default();
        let mut shared_contexts = Vec::new();
        for platform in team.chunk_by(|a, b| a.platform.as_ptr() == b.platform.as_ptr()) {
            let context = sdk_common::context(&Vec::from_iter(platform))?;
            let members = platform.iter().map(|device| builder.within(&context, device));
            shared_contexts.push(members.collect::<Result<Vec<_>>>()?);
        }
        let everyone = if team.len() > devices.len() { &team } else { &devices };
        let everyone: Vec<_> = everyone.iter().map(|d| builder.alone(d)).collect::<Result<_>>()?;
        if compiler.dump(report)? {
            return Ok(());
        }

        let job = Job::new(self, options, report.meter(), cipher.clone(), &everyone)?;
        for ready in &ladder {
            let row = scenarios::kernel_alone(&job, ready, &job.meter)?;
            report.add(row.headline(ready.program.rung() == chosen));
        }
        report.note_gpu_rungs("banked, skewed and nvidia");
        if options.explain {
            return Ok(()); // The scenarios launch the same kernels again.
        }
        if let Some(cpu) = cpu {
            report.add(scenarios::one_device(&job, cpu)?);
        }
        for team in &shared_contexts {
            report.add(scenarios::in_turn(&job, team)?);
        }
        sharing::alone_and_together(&job, &everyone, compiler, pick.named(), report)
    }

    fn tune(
        &self,
        devices: &[DeviceInfo],
        cipher: &Cipher,
        options: &Options,
        compiler: &Compiler,
        report: &mut Report,
    ) -> Result<()> {
        for device in devices {
            let build =
                |compiler: &Compiler, rung| Builder { compiler, cipher, rung }.alone(device);
            // A search always checks its candidates, so the job needs the right answer.
            let mut options = options.clone();
            options.verify = true;
            let team = [build(compiler, Some(Rung::Textbook))?];
            let job = Job::new(self, &options, report.meter(), cipher.clone(), &team)?;
            tune::search(
                compiler,
                device,
                &AesProgram::problem(device, cipher),
                report,
                |compiler, meter| scenarios::kernel_alone(&job, &build(compiler, None)?, meter),
            )?;
        }
        Ok(())
    }
}

/// The GPUs. With none, the other devices, and a lone one is split in two.
fn stand_ins_for_gpus(devices: &[DeviceInfo]) -> Result<Vec<DeviceInfo>> {
    let gpus: Vec<_> = devices.iter().filter(|device| device.kind == Kind::Gpu).cloned().collect();
    match devices {
        _ if !gpus.is_empty() => Ok(gpus),
        [lone] => lone.split(2),
        several => Ok(several.to_vec()),
    }
}

#[derive(Clone, Copy)]
struct Builder<'a> {
    compiler: &'a Compiler,
    cipher: &'a Cipher,
    rung: Option<Rung>,
}

impl Builder<'_> {
    fn alone(self, device: &DeviceInfo) -> Result<ReadyDevice> {
        self.within(&device.open()?.context(), device)
    }

    fn within(self, context: &Context, device: &DeviceInfo) -> Result<ReadyDevice> {
        let program = AesProgram::build(self.compiler, context, device, self.cipher, self.rung)?;
        let queue = device.queue(context)?;
        Ok(ReadyDevice { device: device.clone(), context: context.clone(), queue, program })
    }
}
