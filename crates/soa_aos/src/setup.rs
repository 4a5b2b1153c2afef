//! What every rung works with: a device, and a random orchard in both layouts with its totals.

use std::fmt;

use ocl::{Buffer, Event, Queue};
use rand::RngExt;
use sdk_common::{Compiler, DeviceInfo, Error, Meter, Options, Report, Result, Row};
use sdk_common::{count_up_to, default_size, memory, verify};
use structopt::StructOpt;

/// The most apples in all: 4 GiB.
const MAX_APPLES: usize = 1 << 30;

// The options that describe the orchard. A doc comment here would replace the program's help text.
#[derive(Clone, Copy, StructOpt)]
pub struct OrchardOptions {
    /// Trees: the number of records (default: 4096)
    #[structopt(short, long, value_name = "N", parse(try_from_str = count_up_to::<MAX_APPLES>))]
    pub number: Option<usize>,
    /// Apples on each tree: the number of 32-bit fields in a record
    #[structopt(short, long, value_name = "N", default_value = default_size("4096", "64"))]
    #[structopt(parse(try_from_str = count_up_to::<MAX_APPLES>))]
    pub size: usize,
    /// How many of a tree's apples the sums read, evenly spaced (default: all)
    #[structopt(long, value_name = "N", parse(try_from_str = count_up_to::<MAX_APPLES>))]
    pub touch: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// An array of structures: all the apples of the first tree, then all of the second, and so on.
    Aos,
    /// A structure of arrays: every tree's first apple, then every tree's second, and so on.
    Soa,
}

impl Layout {
    pub fn other(self) -> Self {
        if self == Self::Aos { Self::Soa } else { Self::Aos }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if *self == Self::Aos { "aos" } else { "soa" })
    }
}

pub struct Setup<'a> {
    pub compiler: &'a Compiler,
    pub device: DeviceInfo,
    pub queue: Queue,
    meter: Meter,
    pub trees: usize,
    pub apples: usize,
    /// How many of a tree's apples a sum reads.
    pub touch: usize,
    aos: Vec<u32>,
    soa: Vec<u32>,
    pub totals: Vec<u32>,
}

impl<'a> Setup<'a> {
    pub fn new(
        orchard: &OrchardOptions,
        shared: &Options,
        compiler: &'a Compiler,
        report: &mut Report,
    ) -> Result<Self> {
        let (trees, apples) = (orchard.number.unwrap_or(default_size(4096, 64)), orchard.size);
        let touch = orchard.touch.unwrap_or(apples);
        if trees.saturating_mul(apples) > MAX_APPLES {
            return Err(Error::Input(format!(
                "number times size is past the limit of {MAX_APPLES}"
            )));
        }
        if touch > apples {
            return Err(Error::Input(format!("a sum cannot touch {touch} of {apples} apples")));
        }
        let (device, bytes) = (shared.device(report)?, size_of::<u32>() * trees * apples);
        memory::require_room(&device, &[bytes; 2], 3 * bytes)?;

        // The host works out the other layout and the totals in the plainest way. Sums wrap round.
        let aos: Vec<u32> =
            sdk_common::seeded(shared.seed()).random_iter().take(trees * apples).collect();
        let mut soa = Vec::with_capacity(aos.len());
        for apple in 0..apples {
            soa.extend(aos[apple..].iter().step_by(apples));
        }
        let total = |tree: &[u32]| {
            tree.iter()
                .step_by(apples / touch)
                .take(touch)
                .fold(0_u32, |sum, &count| sum.wrapping_add(count))
        };
        let totals = aos.chunks(apples).map(total).collect();
        let (queue, meter) = (device.open()?, report.meter());
        Ok(Self { compiler, device, queue, meter, trees, apples, touch, aos, soa, totals })
    }

    pub fn words(&self, layout: Layout) -> &[u32] {
        if layout == Layout::Aos { &self.aos } else { &self.soa }
    }

    /// The rows and columns of the orchard as a matrix.
    pub fn shape(&self, layout: Layout) -> [usize; 2] {
        if layout == Layout::Aos { [self.trees, self.apples] } else { [self.apples, self.trees] }
    }

    /// Times `start`, which launches a kernel that reads `words_read` words. With -e, `output` is filled
    /// with a wrong value first, and compared with `expected` afterwards.
    pub fn measure(
        &self,
        name: &str,
        words_read: usize,
        output: &Buffer<u32>,
        expected: &[u32],
        start: impl Fn() -> Result<Event>,
    ) -> Result<Row> {
        let compare = || Ok(verify::exact(&memory::download(output)?, expected));
        let (timing, check) =
            self.meter.on_device(&self.device, output, || Ok(vec![start()?]), compare)?;
        let bytes = size_of::<u32>() * (words_read + output.len());
        let row =
            Row::new(name, &self.device.name, timing, bytes as u64).section(Report::KERNEL_ALONE);
        Ok(row
            .param("number", self.trees)
            .param("size", self.apples)
            .column("elements", words_read, words_read)
            .checked(check))
    }
}
