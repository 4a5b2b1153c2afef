//! What every row works with: the devices, a random key and message, and the right answer.

use std::ops::Range;

use ocl::prm::Ulong2;
use ocl::{Buffer, Event, Program, Queue};
use rand::{Rng, RngExt};
use sdk_common::timing::Timing;
use sdk_common::verify::{self, Check};
use sdk_common::{Compiler, DeviceInfo, Kernel, Meter, Options, Report, Result, Row};
use sdk_common::{count_up_to, default_size, memory, reinterpret};
use structopt::StructOpt;

use crate::cipher::{BLOCK, Cipher};

// The options that describe the message. A doc comment here would replace the program's help text.
#[derive(StructOpt)]
pub struct MessageOptions {
    /// Bytes to encrypt, up to 4GiB; suffixes such as kB and MiB work
    #[structopt(long, value_name = "BYTES", default_value = default_size("32MiB", "8192"))]
    #[structopt(parse(try_from_str = size))]
    pub size: usize,
    /// Pieces to cut the data into, for the rows that share it between devices
    #[structopt(long, value_name = "N", default_value = default_size("64", "1"))]
    #[structopt(parse(try_from_str = count_up_to::<65_536>))]
    pub chunks: usize,
    /// Mode of operation
    #[structopt(long, value_name = "MODE", default_value = "ecb", possible_values = &["ecb", "ctr"])]
    pub mode: String,
    /// Size of the random key
    #[structopt(long, value_name = "BITS", default_value = "128")]
    #[structopt(possible_values = &["128", "192", "256"])]
    pub key_bits: usize,
    /// Decrypt the random data instead
    #[structopt(long)]
    pub decrypt: bool,
}

fn size(text: &str) -> Result<usize, &'static str> {
    let bytes = parse_size::parse_size(text).ok().filter(|bytes| (1..=4 << 30).contains(bytes));
    bytes.and_then(|bytes| bytes.try_into().ok()).ok_or("give a size from 1 to 4GiB, such as 64MiB")
}

pub struct Setup<'a> {
    options: &'a MessageOptions,
    pub compiler: &'a Compiler,
    /// GPUs come first.
    pub devices: Vec<DeviceInfo>,
    pub meter: Meter,
    pub cipher: Cipher,
    /// `--size` random bytes, rounded up to whole blocks.
    pub message: Vec<u8>,
    expected: Vec<u8>,
}

impl<'a> Setup<'a> {
    pub fn new(
        options: &'a MessageOptions,
        shared: &Options,
        compiler: &'a Compiler,
        report: &mut Report,
    ) -> Result<Self> {
        let (devices, bytes) = (shared.devices(report)?, options.size.next_multiple_of(BLOCK));
        for device in &devices {
            memory::require_room(device, &[bytes; 3], bytes.saturating_mul(3))?;
        }
        let mut random = sdk_common::seeded(shared.seed());
        let cipher = Cipher {
            key: random.random::<[u8; 32]>()[..options.key_bits / 8].to_vec(),
            first_counter: (options.mode == "ctr").then(|| random.random()),
            decrypt: options.decrypt,
        };
        let mut message = memory::zeros(bytes)?;
        random.fill_bytes(&mut message);
        let expected = cipher.reference(&message);
        Ok(Self { options, compiler, devices, meter: report.meter(), cipher, message, expected })
    }

    /// The kernel of any of the programs, with the arguments that they all take.
    pub fn kernel(
        &self,
        device: &DeviceInfo,
        queue: &Queue,
        program: &Program,
        [input, output]: [&Buffer<u8>; 2],
    ) -> Result<AesKernel> {
        // The host has bytes, and the kernel reads each 16 of them as a `uint4`.
        let kernel = sdk_common::kernel(program, "aes", queue)
            .arg(reinterpret(input))
            .arg(reinterpret(output))
            .arg(0_u64) // the number of blocks, which each launch sets
            .arg(Ulong2::zero()) // the counter of the first block, likewise
            .arg(&memory::upload(queue, &self.cipher.round_keys())?)
            .arg(&memory::upload(queue, &self.cipher.sbox())?)
            .build()?;
        let [group] = device.limits_for(&kernel)?.fit_group([256]);
        // A group fills its table once and then loops over many blocks, so a few groups for each
        // compute unit are enough.
        let most_groups = 8 * device.limits.compute_units;
        Ok(AesKernel {
            kernel,
            group,
            most_groups,
            first_counter: self.cipher.first_counter.unwrap_or(0),
        })
    }

    /// The message as up to `--chunks` ranges. Each starts at a multiple of every device's
    /// alignment, as a sub-buffer must.
    pub fn chunks(&self) -> Vec<Range<usize>> {
        let alignment =
            self.devices.iter().map(|device| device.limits.alignment_bytes).fold(BLOCK, usize::max);
        let bytes = self.message.len();
        let step = bytes.div_ceil(self.options.chunks).next_multiple_of(alignment);
        (0..bytes).step_by(step).map(|start| start..bytes.min(start + step)).collect()
    }

    pub fn compare(&self, output: &[u8]) -> Check {
        verify::exact(output, &self.expected)
    }

    /// The row of a run that went over the message `passes` times.
    pub fn row(&self, name: &str, device: &str, timing: Timing, passes: usize) -> Row {
        Row::new(name, device, timing, (self.options.size * passes) as u64)
            .param("size", self.options.size)
            .param("mode", &*self.options.mode)
            .param("key_bits", self.options.key_bits)
            .param("direction", if self.options.decrypt { "decrypt" } else { "encrypt" })
    }
}

/// A kernel that holds the round keys, and the shape of its launches.
pub struct AesKernel {
    kernel: Kernel,
    group: usize,
    most_groups: usize,
    first_counter: u128,
}

impl AesKernel {
    /// Starts the kernel on one `chunk` of the message, which lies at the start of both buffers.
    pub fn launch(&self, [input, output]: [&Buffer<u8>; 2], chunk: Range<usize>) -> Result<Event> {
        assert!(chunk.len() <= input.len().min(output.len()));
        let blocks = chunk.len() / BLOCK;
        let counter = self.first_counter.wrapping_add((chunk.start / BLOCK) as u128);
        self.kernel.set_arg(0, reinterpret(input))?;
        self.kernel.set_arg(1, reinterpret(output))?;
        self.kernel.set_arg(2, blocks as u64)?;
        self.kernel.set_arg(3, Ulong2::new((counter >> 64) as u64, counter as u64))?;

        let groups = blocks.div_ceil(self.group).min(self.most_groups);
        // SAFETY: the kernel touches `blocks` blocks, which both buffers hold.
        unsafe { sdk_common::launch(&self.kernel, [groups * self.group], [self.group]) }
    }
}
