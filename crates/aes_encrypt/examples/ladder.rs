//! AES-128 in ECB mode, one idea at a time: three kernels, and then one message shared between
//! devices. Each kernel is the file of its name in `kernels/`; `diff` it with the one before.
//!
//! To add a rung, write `NAME.cl`, name it in `KERNELS`, copy a function, and list it in `RUNGS`.

use std::process::ExitCode;
use std::sync::Mutex;

use aes::cipher::{BlockCipherEncrypt, KeyInit};
use aes_encrypt::KERNELS;
use ocl::prm::Ulong2;
use ocl::{Buffer, Event, Kernel, Program, Queue};
use rand::{Rng, RngExt};
use sdk_common::{Compiler, DeviceInfo, Meter, Options, Report, Result, Row};
use sdk_common::{count_up_to, default_size, launch, memory, verify};
use structopt::StructOpt;

/// Builds, launches, times and checks one rung.
type Rung = fn(&Job) -> Result<Row>;

const RUNGS: &[(&str, Rung)] =
    &[("textbook", textbook), ("tables", tables), ("banked", banked), ("shared", shared)];

/// The bytes in an AES block.
const BLOCK: usize = 16;

/// A 128-bit key takes ten rounds. The kernels can also do CTR mode and decryption.
const CIPHER: &str = "-D ROUNDS=10 -D CTR=0 -D INVERSE=0";

/// Encrypts random bytes with each teaching rung of the AES ladder.
#[derive(StructOpt)]
struct Cli {
    /// Bytes to encrypt, rounded up to whole blocks
    #[structopt(long, default_value = default_size("16777216", "8192"))]
    #[structopt(parse(try_from_str = count_up_to::<{ 1 << 30 }>))]
    size: usize,
    #[structopt(flatten)]
    shared: Options,
}

fn main() -> ExitCode {
    sdk_common::start(env!("CARGO_PKG_NAME"), run)
}

fn run(cli: &Cli, report: &mut Report) -> Result<()> {
    let rungs = cli.shared.rungs(RUNGS)?;
    let job = Job::new(cli, report)?;
    for (name, rung) in rungs {
        report.add_rung(name, rung(&job))?;
    }
    report.note_gpu_rungs("banked");
    job.compiler.dump(report).map(drop)
}

/// The four steps of a round, as the standard gives them.
fn textbook(job: &Job) -> Result<Row> {
    let program = job.compiler.build_on(&job.devices[0], "textbook.cl", CIPHER)?;
    let input = memory::upload(&job.queue, &job.message)?;
    let output = memory::buffer::<u8>(&job.queue, job.message.len())?;
    let kernel = job.kernel(&program, &job.queue, [&input, &output])?;

    let (global, group) = work_size(&job.devices[0], &kernel, job.message.len())?;
    // SAFETY: the kernel touches as many blocks as both buffers hold.
    job.measure("textbook", &output, || unsafe { launch(&kernel, global, group) })
}

/// Each round is 16 look-ups in local memory.
fn tables(job: &Job) -> Result<Row> {
    let program = job.compiler.build_on(&job.devices[0], "tables.cl", CIPHER)?;
    let input = memory::upload(&job.queue, &job.message)?;
    let output = memory::buffer::<u8>(&job.queue, job.message.len())?;
    let kernel = job.kernel(&program, &job.queue, [&input, &output])?;

    let (global, group) = work_size(&job.devices[0], &kernel, job.message.len())?;
    // SAFETY: the kernel touches as many blocks as both buffers hold.
    job.measure("tables", &output, || unsafe { launch(&kernel, global, group) })
}

/// Each bank of local memory has its own copy of the table, which takes 32 KiB in all.
fn banked(job: &Job) -> Result<Row> {
    const BANKS: usize = 32;
    job.devices[0].limits.require_group(&[1], BANKS * 256 * size_of::<u32>())?;
    let defines = format!("{CIPHER} -D BANKS={BANKS}");
    let program = job.compiler.build_on(&job.devices[0], "banked.cl", &defines)?;
    let input = memory::upload(&job.queue, &job.message)?;
    let output = memory::buffer::<u8>(&job.queue, job.message.len())?;
    let kernel = job.kernel(&program, &job.queue, [&input, &output])?;

    let (global, group) = work_size(&job.devices[0], &kernel, job.message.len())?;
    // SAFETY: the kernel touches as many blocks as both buffers hold.
    job.measure("banked", &output, || unsafe { launch(&kernel, global, group) })
}

/// All the devices share the message. Each has a thread, which takes one chunk after another off a
/// common list, so a faster device simply comes back for more. The time includes the transfers.
fn shared(job: &Job) -> Result<Row> {
    const CHUNKS: usize = 16;
    let chunk_bytes = job.message.len().div_ceil(CHUNKS).next_multiple_of(BLOCK);
    // A lone device is cut in two, where its driver can, so that there is something to share with.
    let devices = match &job.devices[..] {
        [lone] => lone.split(2).unwrap_or_else(|_| job.devices.clone()),
        several => several.to_vec(),
    };

    // A kernel object holds its arguments, so each thread needs its own, with a queue and a buffer.
    let mut workers = Vec::new();
    for device in &devices {
        let (queue, program) =
            (device.open()?, job.compiler.build_on(device, "tables.cl", CIPHER)?);
        let buffer = memory::buffer::<u8>(&queue, chunk_bytes)?;
        workers.push((device, job.kernel(&program, &queue, [&buffer, &buffer])?, buffer));
    }

    let mut bytes_taken = Vec::new();
    let encrypt = |output: &mut Vec<u8>| {
        let chunks =
            Mutex::new(job.message.chunks(chunk_bytes).zip(output.chunks_mut(chunk_bytes)));
        let next_chunk = || chunks.lock().ok()?.next();
        bytes_taken = sdk_common::on_threads(&mut workers, |(device, kernel, buffer)| {
            let mut taken = 0;
            while let Some((plain, secret)) = next_chunk() {
                memory::write(buffer, plain)?;
                kernel.set_arg(2, (plain.len() / BLOCK) as u64)?; // the last chunk may be short
                let (global, group) = work_size(device, kernel, plain.len())?;
                // SAFETY: the kernel touches the chunk's blocks, and the buffer holds a whole chunk.
                let _event = unsafe { launch(kernel, global, group)? };
                // The queue keeps its order, so the download waits for the kernel.
                memory::read(buffer, secret)?;
                taken += plain.len();
            }
            Ok(taken)
        })?;
        Ok(())
    };
    let poison = |output: &mut Vec<u8>| {
        output.fill(0xff);
        Ok(())
    };
    let compare = |output: &Vec<u8>| Ok(verify::exact(output, &job.expected));
    let (timing, check) =
        job.meter.on_host(&mut vec![0; job.message.len()], poison, encrypt, compare)?;

    let mut row = Row::new("shared", &devices[0].name, timing, job.message.len() as u64);
    for (device, bytes) in devices.iter().zip(bytes_taken) {
        row = row.part(&device.name, bytes as f64 / job.message.len() as f64, None);
    }
    Ok(row.param("size", job.message.len()).checked(check))
}

/// The global size and the group's size for `bytes`. A group fills its table once and then walks over
/// many blocks, so a few groups for each compute unit are enough.
fn work_size(
    device: &DeviceInfo,
    kernel: &Kernel,
    bytes: usize,
) -> Result<([usize; 1], [usize; 1])> {
    let [group] = device.limits_for(kernel)?.fit_group([256]);
    let groups = (bytes / BLOCK).div_ceil(group).min(8 * device.limits.compute_units);
    Ok(([groups * group], [group]))
}

/// What every rung works with: the devices, a queue to the first, a key, a message and its ciphertext.
struct Job {
    devices: Vec<DeviceInfo>,
    queue: Queue,
    compiler: Compiler,
    meter: Meter,
    key: [u8; 16],
    message: Vec<u8>,
    expected: Vec<u8>,
}

impl Job {
    fn new(cli: &Cli, report: &mut Report) -> Result<Self> {
        let (devices, meter) = (cli.shared.devices(report)?, report.meter());
        let (queue, compiler) = (devices[0].open()?, Compiler::with_options(KERNELS, &cli.shared)?);
        let bytes = cli.size.next_multiple_of(BLOCK);
        memory::require_room(&devices[0], &[bytes; 2], 3 * bytes)?;

        let mut random = sdk_common::seeded(cli.shared.seed());
        let (key, mut message) = (random.random(), vec![0; bytes]);
        random.fill_bytes(&mut message);
        let expected = reference(key, &message);
        Ok(Self { devices, queue, compiler, meter, key, message, expected })
    }

    /// The kernel of any rung, with the arguments that they all take.
    fn kernel(
        &self,
        program: &Program,
        queue: &Queue,
        [input, output]: [&Buffer<u8>; 2],
    ) -> Result<Kernel> {
        let sbox: Vec<u8> = (0..=255).map(substitute).collect();
        sdk_common::kernel(program, "aes", queue)
            .arg(input)
            .arg(output)
            .arg((input.len() / BLOCK) as u64)
            .arg(Ulong2::zero()) // CTR's first counter, which ECB does not use
            .arg(&memory::upload(queue, &round_keys(self.key))?)
            .arg(&memory::upload(queue, &sbox)?)
            .build()
    }

    /// Times `start`, which launches a kernel. With -e, `output` is poisoned first and compared after.
    fn measure(
        &self,
        rung: &str,
        output: &Buffer<u8>,
        start: impl Fn() -> Result<Event>,
    ) -> Result<Row> {
        let (device, bytes) = (&self.devices[0], self.message.len());
        let compare = || Ok(verify::exact(&memory::download(output)?, &self.expected));
        let (timing, check) =
            self.meter.on_device(device, output, || Ok(vec![start()?]), compare)?;
        Ok(Row::new(rung, &device.name, timing, bytes as u64).param("size", bytes).checked(check))
    }
}

/// Every block needs the same eleven round keys, so the host stretches the key into them once. Each
/// is four columns, with row 0 in the low byte.
fn round_keys(key: [u8; 16]) -> Vec<u32> {
    let mut words: Vec<u32> =
        key.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
    let mut round_constant = 1;
    for i in 4..4 * 11 {
        let mut word = words[i - 1];
        if i % 4 == 0 {
            word = u32::from_le_bytes(word.rotate_right(8).to_le_bytes().map(substitute));
            word ^= u32::from(round_constant);
            round_constant = multiply(round_constant, 2);
        }
        words.push(word ^ words[i - 4]);
    }
    words
}

/// A byte's entry in the S-box: its inverse in GF(2^8), put through a fixed affine map.
fn substitute(byte: u8) -> u8 {
    let inverse = (1..=255).find(|&other| multiply(byte, other) == 1).unwrap_or(0);
    (0..5).fold(0x63, |sum, turns| sum ^ inverse.rotate_left(turns))
}

/// The product in GF(2^8), modulo x^8 + x^4 + x^3 + x + 1.
fn multiply(mut a: u8, b: u8) -> u8 {
    let mut product = 0;
    for bit in 0..8 {
        product ^= a * ((b >> bit) & 1);
        a = (a << 1) ^ (0x1b * (a >> 7));
    }
    product
}

/// The right answer, from RustCrypto's AES, which shares no code or table with ours.
fn reference(key: [u8; 16], message: &[u8]) -> Vec<u8> {
    let mut secret = message.to_vec();
    aes::Aes128::new(&key.into()).encrypt_blocks(aes::Block::slice_as_chunks_mut(&mut secret).0);
    secret
}

#[test]
fn every_rung_is_right_at_awkward_sizes() {
    for size in ["--size 1", "--size 50000"] {
        let cli = Cli::from_iter(format!("ladder -e -i 1 {size}").split(' '));
        assert_eq!(
            Report::run("ladder", &cli.shared, |report| run(&cli, report)),
            ExitCode::SUCCESS
        );
    }
}
