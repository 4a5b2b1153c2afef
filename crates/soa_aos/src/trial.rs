//! One orchard's kernels: building them, and then timing and checking each.

use ocl::{Buffer, Event, Queue};
use rand::RngExt;
use sdk_common::{Compiler, DeviceInfo, Options, Pick, Result, Row};
use sdk_common::{memory, timeline, timing, verify};
use soa_aos::{Copier, Layout, Orchard, Rung, Summer, Transposer, reference};

/// The most apples in all: 4 GiB.
pub const MAX_ELEMENTS: usize = 1 << 30;

const LAYOUTS: [Layout; 2] = [Layout::Aos, Layout::Soa];

/// What a kernel does. A layout is that of its input.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Copy,
    Sum(Layout, Rung),
    Convert(Layout, Rung),
}

pub struct Measured {
    pub work: Work,
    pub row: Row,
}

type Enqueue = Box<dyn FnMut(&Buffer<u32>, &Buffer<u32>) -> Result<Event>>;

/// The kernels for one orchard, built and ready to be timed.
pub struct Trial {
    device: DeviceInfo,
    queue: Queue,
    orchard: Orchard,
    kernels: Vec<(Work, Enqueue)>,
}

impl Trial {
    pub fn build(
        options: &Options,
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        orchard: Orchard,
        with_conversion: bool,
    ) -> Result<Self> {
        let rungs = match options.pick(Rung::ALL, Pick::Auto)? {
            Pick::Auto => vec![Rung::Plain, Rung::best(device)],
            Pick::All => Rung::ALL.to_vec(),
            Pick::Only(rung) => vec![rung],
        };
        // Both layouts and an output, on the device and on the host.
        let count = orchard.trees * orchard.apples;
        memory::require_room(
            device,
            &[4 * count, 4 * count, 4 * count, 4 * orchard.trees],
            16 * count,
        )?;

        let mut copier = Copier::build(compiler, device, queue, count)?;
        let mut kernels: Vec<(_, Enqueue)> =
            vec![(Work::Copy, Box::new(move |i, o| copier.enqueue(i, o)))];
        let pairs = || rungs.iter().flat_map(|&rung| LAYOUTS.map(|layout| (layout, rung)));
        // Beside the plain sums, those of a rung that only changes the conversion would be repeats.
        let is_repeat = |rung| rungs.len() > 1 && matches!(rung, Rung::Tiled | Rung::Padded);
        for (layout, rung) in pairs().filter(|&(_, rung)| !is_repeat(rung)) {
            let mut summer = Summer::build(compiler, device, queue, orchard, layout, rung)?;
            kernels.push((Work::Sum(layout, rung), Box::new(move |i, o| summer.enqueue(i, o))));
        }
        for (layout, rung) in pairs().filter(|_| with_conversion) {
            let mut transposer =
                Transposer::build(compiler, device, queue, orchard.shape(layout), rung)?;
            kernels.push((
                Work::Convert(layout, rung),
                Box::new(move |i, o| transposer.enqueue(i, o)),
            ));
        }
        Ok(Self { device: device.clone(), queue: queue.clone(), orchard, kernels })
    }

    /// Every kernel goes through the same steps: poison the output, time, compare.
    pub fn run(&mut self, options: &Options) -> Result<Vec<Measured>> {
        let Orchard { trees, apples } = self.orchard;
        let aos: Vec<u32> =
            sdk_common::seeded(options.seed()).random_iter().take(trees * apples).collect();
        let (soa, sums) =
            (reference::transpose(&aos, [trees, apples]), reference::sums(&aos, apples));
        let on_device = [fill_mapped(&self.queue, &aos)?, fill_mapped(&self.queue, &soa)?];
        let on_host = [aos, soa];
        let matrix = memory::buffer(&self.queue, trees * apples)?;
        let totals = memory::buffer(&self.queue, trees)?;

        let (mut results, mut copy_rate) = (Vec::new(), None);
        for (work, enqueue) in &mut self.kernels {
            let (name, from, output, expected) = match *work {
                Work::Copy => ("copy".into(), Layout::Aos, &matrix, &on_host[0]),
                Work::Sum(from, rung) => (format!("sum-{from}-{rung}"), from, &totals, &sums),
                Work::Convert(from, rung) => {
                    let to = from.other();
                    (format!("{from}-to-{to}-{rung}"), from, &matrix, &on_host[to as usize])
                }
            };
            let input = &on_device[from as usize];
            memory::poison(output)?;
            let timing =
                timing::measure(options.iterations(), || Ok(vec![enqueue(input, output)?]))?;
            let actual = options.verify.then(|| memory::download(output)).transpose()?;

            let bytes = 4 * (input.len() + output.len()) as u64;
            let row = Row::new(name, &self.device.name, timing, bytes)
                .param("number", trees)
                .param("size", apples)
                .column("elements", input.len(), input.len())
                .checked(actual.map(|actual| verify::exact(&actual, expected)))
                .headline(*work == Work::Sum(Layout::Soa, Rung::best(&self.device)));

            // The copy runs first. A wrong result has no rate, and so no share.
            let rate = row.bytes_per_second();
            if *work == Work::Copy {
                copy_rate = rate;
            }
            let share = rate.zip(copy_rate).map(|(rate, copy_rate)| rate / copy_rate);
            let percent = share.map(|share| format!("{:.0}%", 100.0 * share)).unwrap_or_default();
            results
                .push(Measured { work: *work, row: row.column("share of copy", share, percent) });
        }
        Ok(results)
    }
}

/// A buffer that is filled in place: the driver lends its memory to the host, and takes it back
/// at the unmap. Where the two share memory, nothing is transferred.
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
