//! One orchard's kernels: building them, and then timing and checking each.

use std::cell::RefCell;

use crate::{Copier, Layout, Orchard, Rung, Summer, Transposer, reference};
use ocl::{Buffer, Event, Queue};
use rand::RngExt;
use sdk_common::tune::{self, Problem};
use sdk_common::{Compiler, DeviceInfo, Meter, Pick, Report, Result, Row};
use sdk_common::{memory, timeline, verify};

/// The largest total number of apples, which take 4 GiB.
pub const MAX_ELEMENTS: usize = 1 << 30;

pub const LAYOUTS: [Layout; 2] = [Layout::Aos, Layout::Soa];

/// What a kernel does. The layout in each variant is that of the kernel's input.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Copy,
    /// The sum of the given number of apples of each tree.
    Sum(Layout, usize),
    /// The same, in the rows that the benchmark adds to show a sum of a few fields.
    Touch(Layout, usize),
    Convert(Layout),
}

pub struct Measured {
    pub work: Work,
    pub rung: Rung,
    /// Whether `auto` chose the rung.
    pub is_auto: bool,
    pub row: Row,
}

struct Built {
    work: Work,
    rung: Rung,
    is_auto: bool,
    enqueue: Enqueue,
}

type Enqueue = Box<dyn FnMut(&Buffer<u32>, &Buffer<u32>) -> Result<Event>>;

/// The kernels for one orchard, built and ready to be timed.
pub struct Trial {
    device: DeviceInfo,
    queue: Queue,
    orchard: Orchard,
    kernels: Vec<Built>,
}

/// A random orchard in both layouts, and room for the results.
struct Data {
    on_host: [Vec<u32>; 2],
    on_device: [Buffer<u32>; 2],
    matrix: Buffer<u32>,
    totals: Buffer<u32>,
    /// The host buffer for downloaded results. It is reused, because allocating memory for each
    /// result would take longer than the download.
    downloaded: RefCell<Vec<u32>>,
}

impl Trial {
    /// Creates a trial whose only kernel so far is the copy.
    pub fn new(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        orchard: Orchard,
    ) -> Result<Self> {
        // Both layouts and an output, on the device and on the host.
        let bytes = 4 * orchard.trees * orchard.apples;
        memory::require_room(device, &[bytes, bytes, bytes, 4 * orchard.trees], 4 * bytes)?;
        let mut trial =
            Self { device: device.clone(), queue: queue.clone(), orchard, kernels: Vec::new() };
        trial.add(compiler, &[Work::Copy], &[Some(Rung::Plain)])?;
        Ok(trial)
    }

    /// Builds each of `works` on each of `rungs`, where `None` is `auto`.
    pub fn add(
        &mut self,
        compiler: &Compiler,
        works: &[Work],
        rungs: &[Option<Rung>],
    ) -> Result<()> {
        for &rung in rungs {
            for &work in works {
                let built = self.build(compiler, work, rung)?;
                // `auto` may have chosen a rung that is here already.
                match self.kernels.iter_mut().find(|old| (old.work, old.rung) == (work, built.rung))
                {
                    Some(old) => old.is_auto = true,
                    None => self.kernels.push(built),
                }
            }
        }
        Ok(())
    }

    fn build(&self, compiler: &Compiler, work: Work, wanted: Option<Rung>) -> Result<Built> {
        let Self { device, queue, orchard, .. } = self;
        let (rung, enqueue): (Rung, Enqueue) = match work {
            Work::Copy => {
                let mut copier =
                    Copier::build(compiler, device, queue, orchard.trees * orchard.apples)?;
                (Rung::Plain, Box::new(move |i, o| copier.enqueue(i, o)))
            }
            Work::Sum(layout, touch) | Work::Touch(layout, touch) => {
                let mut summer =
                    Summer::touching(compiler, device, queue, *orchard, layout, touch, wanted)?;
                (summer.rung(), Box::new(move |i, o| summer.enqueue(i, o)))
            }
            Work::Convert(layout) => {
                let mut transposer =
                    Transposer::build(compiler, device, queue, orchard.shape(layout), wanted)?;
                (transposer.rung(), Box::new(move |i, o| transposer.enqueue(i, o)))
            }
        };
        Ok(Built { work, rung, is_auto: wanted.is_none(), enqueue })
    }

    /// Times and checks every kernel, on an orchard generated from `seed`. If the table already has
    /// a row for a `copy` of an orchard of this size, the copy is not timed again.
    pub fn run(mut self, seed: u64, meter: &Meter, copy: Option<&Row>) -> Result<Vec<Measured>> {
        let data = self.random_orchard(seed)?;
        let (mut results, mut copy) = (Vec::new(), copy.cloned());
        // The copy is the first kernel.
        for mut built in std::mem::take(&mut self.kernels).into_iter().skip(copy.is_some().into()) {
            let row = self.measure(&mut built, &data, meter)?;
            let row = row.clone().share_of(copy.get_or_insert(row));
            let Built { work, rung, is_auto, .. } = built;
            results.push(Measured { work, rung, is_auto, row });
        }
        Ok(results)
    }

    /// `--tune`: finds the fastest kernel for each of `works`.
    pub fn tune(
        &self,
        compiler: &Compiler,
        works: &[Work],
        seed: u64,
        report: &mut Report,
    ) -> Result<()> {
        let data = self.random_orchard(seed)?;
        let copy =
            self.measure(&mut self.build(compiler, Work::Copy, None)?, &data, &report.meter())?;
        report.add(copy.clone().share_of(&copy));

        let mut problems: Vec<(Work, Problem)> = Vec::new();
        for &work in works {
            problems.push(match work {
                Work::Copy => continue,
                Work::Sum(layout, touch) | Work::Touch(layout, touch) => {
                    (work, Summer::problem(self.orchard, layout, touch))
                }
                Work::Convert(layout) => {
                    (work, Transposer::<u32>::problem(self.orchard.shape(layout)))
                }
            });
        }
        // For a square orchard, both conversions are the same transpose.
        problems.dedup_by(|(_, a), (_, b)| a.class == b.class);
        for (work, problem) in problems {
            tune::search(compiler, &self.device, &problem, report, |compiler, meter| {
                let row = self.measure(&mut self.build(compiler, work, None)?, &data, meter)?;
                Ok(row.share_of(&copy))
            })?;
        }
        Ok(())
    }

    fn random_orchard(&self, seed: u64) -> Result<Data> {
        let Orchard { trees, apples } = self.orchard;
        let aos: Vec<u32> = sdk_common::seeded(seed).random_iter().take(trees * apples).collect();
        let soa = reference::transpose(&aos, [trees, apples]);
        Ok(Data {
            on_device: [fill_mapped(&self.queue, &aos)?, fill_mapped(&self.queue, &soa)?],
            on_host: [aos, soa],
            matrix: memory::buffer(&self.queue, trees * apples)?,
            totals: memory::buffer(&self.queue, trees)?,
            downloaded: RefCell::default(),
        })
    }

    fn measure(&self, built: &mut Built, data: &Data, meter: &Meter) -> Result<Row> {
        let (Orchard { trees, apples }, rung) = (self.orchard, built.rung);
        let (name, from, touch) = match built.work {
            Work::Copy => ("copy".into(), Layout::Aos, apples),
            Work::Sum(from, touch) => (format!("sum-{from}-{rung}"), from, touch),
            Work::Touch(from, touch) => (format!("touch-{from}-{rung}"), from, touch),
            Work::Convert(from) => (format!("{from}-to-{}-{rung}", from.other()), from, apples),
        };
        let sums;
        let (output, expected) = match built.work {
            Work::Copy => (&data.matrix, &data.on_host[from as usize]),
            Work::Convert(_) => (&data.matrix, &data.on_host[from.other() as usize]),
            Work::Sum(..) | Work::Touch(..) => {
                sums = reference::sums_touching(&data.on_host[Layout::Aos as usize], apples, touch);
                (&data.totals, &sums)
            }
        };

        let input = &data.on_device[from as usize];
        let launch = || Ok(vec![(built.enqueue)(input, output)?]);
        let check = || {
            let mut actual = data.downloaded.borrow_mut();
            actual.clear();
            actual.resize(output.len(), 0);
            memory::read(output, &mut actual)?;
            Ok(verify::exact(&actual, expected))
        };
        let (timing, check) = meter.on_device(&self.device, output, launch, check)?;

        // The rate counts only the apples that the sum uses.
        let bytes = 4 * (trees * touch + output.len()) as u64;
        let is_best = built.is_auto || rung == Rung::best(&self.device);
        Ok(Row::new(name, &self.device.name, timing, bytes)
            .section(Report::KERNEL_ALONE)
            .param("number", trees)
            .param("size", apples)
            .column("elements", trees * touch, trees * touch)
            .checked(check)
            .headline(is_best && matches!(built.work, Work::Sum(Layout::Soa, _))))
    }
}

/// The rungs of `ladder` that `pick` asks for. `None` is the fastest for each job.
pub fn rungs(pick: Pick<Rung>, ladder: &[Rung]) -> Vec<Option<Rung>> {
    match pick {
        Pick::All => ladder.iter().copied().map(Some).collect(),
        pick => vec![pick.named()],
    }
}

/// A buffer that is filled in place: its memory is mapped into the host's address space, written, and
/// unmapped. If the host and the device share memory, nothing is transferred.
fn fill_mapped(queue: &Queue, values: &[u32]) -> Result<Buffer<u32>> {
    let buffer = memory::buffer(queue, values.len())?;
    // SAFETY: the buffer is new, so this is its only mapping and no command uses it.
    let mut mapped = unsafe { buffer.map().write_invalidate().enq()? };
    mapped.copy_from_slice(values);
    let mut event = Event::empty();
    mapped.unmap().enew(&mut event).enq()?;
    timeline::transfer("unmap", &event);
    event.wait_for()?;
    Ok(buffer)
}
