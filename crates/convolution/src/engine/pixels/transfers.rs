//! Getting a slice to the device and a result back, while the kernels work on it band by band.
//!
//! A CPU device works on the slices themselves. For a GPU, three sets of threads form a pipeline:
//!
//! ```text
//! upload threads     slice -> staging buffer -> the whole input, on the device
//! the caller         starts each band's kernels once its input has arrived
//! download threads   the whole output -> staging buffer -> slice
//! ```
//!
//! Each upload or download thread has a staging buffer of its own, in pinned memory. The host's
//! copies to and from those buffers are the slow part, and they run beside everything else.
//!
//! All commands go to one queue, since OpenCL does not let two queues use a buffer while either
//! writes it. A thread enqueues a non-blocking transfer and then waits for its event: a blocking
//! transfer would hold the other threads up, and the whole job would take twice as long.

use std::marker::PhantomData;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, PoisonError};
use std::thread;

use ocl::{Buffer, Event, Queue};
use sdk_common::memory::{self, Borrowed, Pinned};
use sdk_common::{Result, timeline};

use super::Sample;
use crate::engine::executor::Executor;
use crate::engine::scratch::Scratch;
use crate::engine::tuning::{CHUNK_BYTES, MOST_TRANSFER_THREADS};

/// How many values of the input a band needs, and how many of the output are ready after it.
pub(crate) struct Progress {
    pub input_needed: usize,
    pub output_done: usize,
}

pub(crate) struct Transfers<I: Sample, O: Sample> {
    executor: Executor,
    input: Scratch<I>,
    output: Scratch<O>,
    for_uploads: Vec<StagingBuffer<I>>,
    for_downloads: Vec<StagingBuffer<O>>,
}

impl<I: Sample, O: Sample> Transfers<I, O> {
    pub fn new(executor: &Executor) -> Self {
        let (input, output) = (Scratch::new(executor), Scratch::new(executor));
        Self {
            executor: executor.clone(),
            input,
            output,
            for_uploads: Vec::new(),
            for_downloads: Vec::new(),
        }
    }

    /// Takes `input` to the device, runs every band, and brings the result back to `output`. `work`
    /// is given a band's number and the buffers of the whole input and output, and starts that
    /// band's kernels.
    pub fn run(
        &mut self,
        input: &[I],
        output: &mut [O],
        bands: &[Progress],
        mut work: impl FnMut(usize, &Buffer<I>, &Buffer<O>) -> Result<Vec<Event>>,
    ) -> Result<()> {
        if self.executor.is_cpu() {
            return self.in_place(input, output, bands.len(), work);
        }
        let whole_input = self.input.buffer(input.len())?;
        let whole_output = self.output.buffer(output.len())?;
        if size_of_val(input).max(size_of_val(output)) <= CHUNK_BYTES {
            // The input and the output each fit in one chunk, which is too little to repay threads.
            memory::write(&whole_input, input)?;
            run_all(bands.len(), &whole_input, &whole_output, work)?;
            return memory::read(&whole_output, output);
        }
        self.on_threads((input, &whole_input), (output, &whole_output), bands, |band| {
            work(band, &whole_input, &whole_output)
        })
    }

    fn in_place(
        &self,
        input: &[I],
        output: &mut [O],
        bands: usize,
        work: impl FnMut(usize, &Buffer<I>, &Buffer<O>) -> Result<Vec<Event>>,
    ) -> Result<()> {
        let queue = &self.executor.queue;
        // SAFETY: the kernels run on `queue`, only read the input, and keep no clone of an argument.
        let (input, output) =
            unsafe { (Borrowed::input(queue, input)?, Borrowed::output(queue, output)?) };
        run_all(bands, &input, &output, work)?;
        output.finish()
    }

    fn on_threads(
        &mut self,
        (input, whole_input): (&[I], &Buffer<I>),
        (output, whole_output): (&mut [O], &Buffer<O>),
        bands: &[Progress],
        start_band: impl FnMut(usize) -> Result<Vec<Event>>,
    ) -> Result<()> {
        StagingBuffer::provide(&mut self.for_uploads, &self.executor.queue, input.len())?;
        StagingBuffer::provide(&mut self.for_downloads, &self.executor.queue, output.len())?;
        let to_upload = &Mutex::new(input.chunks(StagingBuffer::<I>::LEN).enumerate());
        let (arrivals, arrived) = mpsc::channel();
        let (finished, to_download) = mpsc::channel();
        let to_download = &Mutex::new(to_download.into_iter());

        thread::scope(|scope| {
            let mut threads = Vec::new();
            for staging in &mut self.for_uploads {
                let arrivals = arrivals.clone();
                threads.push(thread::Builder::new().spawn_scoped(scope, move || {
                    while let Some((number, chunk)) = take_next(to_upload) {
                        staging.upload(number, chunk, whole_input)?;
                        let _ = arrivals.send(number);
                    }
                    Ok(())
                }));
            }
            drop(arrivals);
            for staging in &mut self.for_downloads {
                threads.push(thread::Builder::new().spawn_scoped(scope, move || {
                    while let Some((number, chunk)) = take_next(to_download) {
                        staging.download(number, chunk, whole_output)?;
                    }
                    Ok(())
                }));
            }

            let mut outcome = start_bands::<I, O>(bands, arrived, output, finished, start_band);
            for thread in threads {
                let thread = thread.map_err(sdk_common::Error::io("start a thread"))?;
                let ended = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                outcome = outcome.and(ended);
            }
            outcome
        })
    }
}

/// The calling thread's part of the pipeline: it starts each band once the band's input has
/// arrived, and hands finished chunks of the output to the download threads. If the upload threads
/// fail, this function stops with `Ok`, and the failed threads report the error.
fn start_bands<'a, I: Sample, O: Sample>(
    bands: &[Progress],
    arrived: Receiver<usize>,
    output: &'a mut [O],
    finished: Sender<(usize, &'a mut [O])>,
    mut start_band: impl FnMut(usize) -> Result<Vec<Event>>,
) -> Result<()> {
    // Chunks arrive in any order. `in_order` counts those that have arrived with no gap before
    // them, and `early` holds the numbers of the rest.
    let (mut in_order, mut early) = (0, Vec::new());
    let mut chunks = output.chunks_mut(StagingBuffer::<O>::LEN).enumerate().peekable();
    let mut events = Vec::new();
    for (band, progress) in bands.iter().enumerate() {
        while in_order * StagingBuffer::<I>::LEN < progress.input_needed {
            if early.contains(&in_order) {
                early.retain(|&number| number != in_order);
                in_order += 1;
            } else if let Ok(number) = arrived.recv() {
                early.push(number);
            } else {
                return Ok(());
            }
        }
        events.extend(start_band(band)?);
        let is_done = |(number, chunk): &(usize, &mut [O])| {
            number * StagingBuffer::<O>::LEN + chunk.len() <= progress.output_done
        };
        while let Some(chunk) = chunks.next_if(is_done) {
            let _ = finished.send(chunk);
        }
    }
    wait_for_all(&events)
}

fn run_all<I: Sample, O: Sample>(
    bands: usize,
    input: &Buffer<I>,
    output: &Buffer<O>,
    mut work: impl FnMut(usize, &Buffer<I>, &Buffer<O>) -> Result<Vec<Event>>,
) -> Result<()> {
    let events = (0..bands).map(|band| work(band, input, output)).collect::<Result<Vec<_>>>()?;
    wait_for_all(&events.concat())
}

/// Waits for each event in turn. That reports a failed command, which finishing the queue would
/// not.
fn wait_for_all(events: &[Event]) -> Result<()> {
    Ok(events.iter().rev().try_for_each(|event| event.wait_for())?)
}

fn take_next<T>(shared: &Mutex<impl Iterator<Item = T>>) -> Option<T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner).next()
}

/// The pinned memory through which one thread uploads or downloads a chunk at a time.
struct StagingBuffer<T>(Pinned, PhantomData<T>);

impl<T: Sample> StagingBuffer<T> {
    /// The values in a chunk.
    const LEN: usize = CHUNK_BYTES / size_of::<T>();

    /// Adds staging buffers, one for each thread, until there are enough to transfer `values`
    /// values. Pinning memory is slow, so the buffers are kept from call to call.
    fn provide(buffers: &mut Vec<Self>, queue: &Queue, values: usize) -> Result<()> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let chunks = values.div_ceil(Self::LEN);
        while buffers.len() < (cores / 2).min(chunks / 8).clamp(1, MOST_TRANSFER_THREADS) {
            buffers.push(Self(Pinned::new(queue, CHUNK_BYTES)?, PhantomData));
        }
        Ok(())
    }

    fn upload(&mut self, number: usize, chunk: &[T], whole: &Buffer<T>) -> Result<()> {
        let pinned = &mut bytemuck::cast_slice_mut(&mut self.0)[..chunk.len()];
        pinned.copy_from_slice(chunk);
        let mut event = Event::empty();
        let write = whole.write(&*pinned).offset(number * Self::LEN);
        // SAFETY: the pinned memory is left alone until the wait has ended.
        unsafe { write.block(false).enew(&mut event).enq()? };
        timeline::transfer("upload", &event);
        Ok(event.wait_for()?)
    }

    fn download(&mut self, number: usize, chunk: &mut [T], whole: &Buffer<T>) -> Result<()> {
        let pinned = &mut bytemuck::cast_slice_mut(&mut self.0)[..chunk.len()];
        let mut event = Event::empty();
        let read = whole.read(&mut *pinned).offset(number * Self::LEN);
        // SAFETY: the pinned memory is left alone until the wait has ended.
        unsafe { read.block(false).enew(&mut event).enq()? };
        timeline::transfer("download", &event);
        event.wait_for()?;
        chunk.copy_from_slice(pinned);
        Ok(())
    }
}
