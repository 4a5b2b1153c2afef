//! Measures transfers between pinned host memory and a device, both alone and while the CPU is also
//! copying memory.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use ocl::{Buffer, Event, Queue};
use rand::Rng;
use sdk_common::memory::{self, Pinned};
use sdk_common::verify::{self, Check};
use sdk_common::{DeviceInfo, Kind, Meter, Result, Row, timeline, timing};

/// A driver may run two long transfers one after the other, and shorter ones side by side.
const TRANSFER_BYTES: usize = 16 << 20;

/// The bytes that a copying thread copies between checks of whether the transfers have ended.
const STEP_BYTES: usize = 256 << 10;

/// Which transfers and copies run at the same time.
#[derive(Clone, Copy)]
struct Traffic {
    uploads: bool,
    downloads: bool,
    copies: bool,
}

struct Link {
    sent: Pinned,
    received: Pinned,
    up: Buffer<u8>,
    down: Buffer<u8>,
    /// Where the processor copies `sent` to, and how much of its own slice each thread has done.
    copied: Pinned,
    progress: Vec<usize>,
}

/// The rate of `both-ways` is that of each direction. `joint` adds what the CPU copies meanwhile,
/// so it is the highest rate at which a GPU and a CPU together can process data from host memory to
/// host memory.
pub fn rows(
    device: &DeviceInfo,
    queue: &Queue,
    bytes: usize,
    seed: u64,
    meter: &Meter,
) -> Result<Vec<Row>> {
    let mut sent = Pinned::new(queue, bytes)?;
    sdk_common::seeded(seed).fill_bytes(&mut sent);
    let has_joint = device.kind != Kind::Cpu;
    let mut link = Link {
        up: memory::buffer(queue, bytes)?,
        down: memory::upload(&device.open()?, &sent)?,
        received: Pinned::new(queue, bytes)?,
        copied: Pinned::new(queue, if has_joint { bytes } else { 1 })?,
        sent,
        progress: Vec::new(),
    };

    let mut rows = Vec::new();
    let names = ["upload", "download", "both-ways", "joint"];
    for name in names.into_iter().filter(|&name| has_joint || name != "joint") {
        let traffic = Traffic {
            uploads: name != "download",
            downloads: name != "upload",
            copies: name == "joint",
        };
        let mut copied_bytes = Vec::new();
        let run = |link: &mut Link| {
            link.run(traffic)?;
            copied_bytes.push(link.progress.iter().sum::<usize>() as f64);
            Ok(())
        };
        let (timing, check) =
            meter.on_host(&mut link, Link::poison, run, |link| link.check(traffic))?;
        let total = bytes as u64 + timing::median(copied_bytes).unwrap_or(0.0) as u64;
        rows.push(Row::new(name, &device.name, timing, total).checked(check));
    }
    Ok(rows)
}

impl Link {
    fn poison(&mut self) -> Result<()> {
        self.received.fill(0xff);
        self.copied.fill(0xff);
        memory::poison(&self.up)
    }

    /// The bytes that each copying thread has. One core is left for the driver.
    fn slice_bytes(&self) -> usize {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        self.sent.len().div_ceil(cores.saturating_sub(1).max(1)).next_multiple_of(STEP_BYTES)
    }

    fn run(&mut self, traffic: Traffic) -> Result<()> {
        let (have_ended, slice) = (&AtomicBool::new(false), self.slice_bytes());
        let Self { sent, received, up, down, copied, progress } = self;
        thread::scope(|scope| {
            let slices =
                sent.chunks(slice).zip(copied.chunks_mut(slice)).filter(|_| traffic.copies);
            let copiers: Vec<_> = slices
                .map(|(from, to)| scope.spawn(move || copy_until(have_ended, from, to)))
                .collect();
            let outcome = transfer(traffic, (sent, up), (down, received));
            have_ended.store(true, Ordering::Relaxed);
            *progress = copiers.into_iter().map(|copier| copier.join().unwrap_or(0)).collect();
            outcome
        })
    }

    fn check(&self, traffic: Traffic) -> Result<Check> {
        let mut check = Check::default();
        if traffic.downloads {
            check = verify::exact(&self.received, &self.sent);
        }
        if traffic.uploads {
            check = check.and(verify::exact(&memory::download(&self.up)?, &self.sent));
        }
        let slices =
            self.copied.chunks(self.slice_bytes()).zip(self.sent.chunks(self.slice_bytes()));
        for ((copied, sent), &done) in slices.zip(&self.progress) {
            let done = done.min(sent.len());
            check = check.and(verify::exact(&copied[..done], &sent[..done]));
        }
        Ok(check)
    }
}

/// Each of the two buffers has a queue of its own.
fn transfer(
    traffic: Traffic,
    (sent, up): (&[u8], &Buffer<u8>),
    (down, received): (&Buffer<u8>, &mut [u8]),
) -> Result<()> {
    let queues = || [up, down].into_iter().filter_map(Buffer::default_queue);
    let pieces = sent.chunks(TRANSFER_BYTES).zip(received.chunks_mut(TRANSFER_BYTES));
    let mut events = Vec::new();
    let enqueued = pieces.enumerate().try_for_each(|(index, (source, destination))| {
        let offset = index * TRANSFER_BYTES;
        if traffic.uploads {
            let mut event = Event::empty();
            // SAFETY: both queues are finished below, on every path, while the slices are borrowed.
            unsafe { up.write(source).offset(offset).block(false).enew(&mut event).enq()? };
            events.push(event);
        }
        if traffic.downloads {
            let mut event = Event::empty();
            // SAFETY: as above.
            unsafe { down.read(destination).offset(offset).block(false).enew(&mut event).enq()? };
            events.push(event);
        }
        queues().try_for_each(Queue::flush)
    });
    let finished: Vec<_> = queues().map(Queue::finish).collect();
    finished.into_iter().chain([enqueued]).collect::<ocl::Result<()>>()?;
    events.iter().for_each(|event| timeline::transfer("transfer", event));
    events.iter().try_for_each(|event| Ok(event.wait_for()?))
}

/// Copies `from` again and again until the transfers `have_ended`. Returns the bytes copied.
fn copy_until(have_ended: &AtomicBool, from: &[u8], to: &mut [u8]) -> usize {
    let mut done = 0;
    while !have_ended.load(Ordering::Relaxed) {
        let start = done % from.len();
        let step = start..from.len().min(start + STEP_BYTES);
        done += step.len();
        copy_past_the_cache(&from[step.clone()], &mut to[step]);
    }
    done
}

/// Copies with non-temporal stores, as the fastest kernels do. An ordinary store first reads the
/// cache line that it overwrites.
#[cfg(target_arch = "x86_64")]
fn copy_past_the_cache(from: &[u8], to: &mut [u8]) {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};
    for (to, &from) in
        bytemuck::cast_slice_mut::<_, __m128i>(to).iter_mut().zip(bytemuck::cast_slice(from))
    {
        // SAFETY: every x86-64 processor has these, and the fence comes before any other access.
        unsafe { _mm_stream_si128(to, from) };
    }
    // SAFETY: as above.
    unsafe { _mm_sfence() };
}

#[cfg(not(target_arch = "x86_64"))]
fn copy_past_the_cache(from: &[u8], to: &mut [u8]) {
    to.copy_from_slice(from);
}
