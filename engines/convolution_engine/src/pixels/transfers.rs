//! Getting a slice to the device, and a result back.
//!
//! A CPU device works on the slices themselves. A GPU copies at full speed only to and from pinned
//! memory, so a slice goes a chunk at a time through two pinned staging buffers in turn:
//!
//! ```text
//! the host's cores   copy chunk 0   copy chunk 1   copy chunk 2
//! the link                          send chunk 0   send chunk 1   send chunk 2
//! ```
//!
//! One core copies several times more slowly than the link carries, so all cores share a large copy.

use ocl::{Buffer, Event};
use rayon::prelude::*;
use sdk_common::memory::{Borrowed, Pinned};
use sdk_common::{Result, timeline};

use super::Sample;
use crate::executor::Executor;
use crate::scratch::Scratch;
use crate::tuning::{CHUNK_BYTES, COPY_BYTES, MOST_BYTES_FOR_ONE_CORE};

pub(crate) struct Transfers<I: Sample, O: Sample> {
    executor: Executor,
    input: Scratch<I>,
    output: Scratch<O>,
    /// Pinning memory is slow, so the staging buffers are kept from call to call.
    staging: Option<[Pinned; 2]>,
}

impl<I: Sample, O: Sample> Transfers<I, O> {
    pub fn new(executor: &Executor) -> Self {
        let (input, output) = (Scratch::new(executor), Scratch::new(executor));
        Self { executor: executor.clone(), input, output, staging: None }
    }

    /// Takes `input` to the device, and brings the result back to `output`. `work` is given the
    /// buffers of both, and starts the kernels. Returns whether `inspects` is set and the result has a
    /// NaN or an infinity.
    pub fn run(
        &mut self,
        input: &[I],
        output: &mut [O],
        inspects: bool,
        work: impl FnOnce(&Buffer<I>, &Buffer<O>) -> Result<Vec<Event>>,
    ) -> Result<bool> {
        let queue = &self.executor.queue;
        if self.executor.is_cpu() {
            // SAFETY: the kernels run on `queue`, only read the input, and keep no clone of either.
            let (input, result) =
                unsafe { (Borrowed::input(queue, input)?, Borrowed::output(queue, output)?) };
            wait_for_all(&work(&input, &result)?)?;
            result.finish()?;
            return Ok(inspects && has_non_finite(output));
        }

        let (on_device, result) =
            (self.input.buffer(input.len())?, self.output.buffer(output.len())?);
        let bytes = size_of_val(input).max(size_of_val(output));
        let [least, most] = CHUNK_BYTES;
        let chunk_bytes = (bytes / 2).next_power_of_two().clamp(least, most);
        let staging = match self.staging.take() {
            Some(staging) if staging[0].len() >= chunk_bytes => staging,
            _ => [Pinned::new(queue, chunk_bytes)?, Pinned::new(queue, chunk_bytes)?],
        };
        let mut halves =
            self.staging.insert(staging).each_mut().map(|half| &mut half[..chunk_bytes]);
        let outcome = upload(input, &mut halves, &on_device).and_then(|mut events| {
            events.extend(work(&on_device, &result)?);
            let found = download(&result, &mut halves, output, inspects)?;
            wait_for_all(&events).map(|()| found)
        });
        // After a failure, a transfer may still be using the staging buffers.
        let finished = queue.finish();
        outcome.and_then(|found| Ok(finished.map(|()| found)?))
    }
}

/// Starts sending `values` to `buffer`, and returns the transfers' events.
fn upload<T: Sample>(
    values: &[T],
    staging: &mut [&mut [u8]; 2],
    buffer: &Buffer<T>,
) -> Result<Vec<Event>> {
    let (chunk_len, mut events) = (staging[0].len() / size_of::<T>(), Vec::<Event>::new());
    for (number, chunk) in values.chunks(chunk_len).enumerate() {
        if number >= 2 {
            events[number - 2].wait_for()?;
        }
        let pinned = &mut bytemuck::cast_slice_mut(staging[number % 2])[..chunk.len()];
        copy_on_all_cores(chunk, pinned, false);
        let mut event = Event::empty();
        let write = buffer.write(&*pinned).offset(number * chunk_len);
        // SAFETY: the host next touches this staging buffer after the transfer has ended.
        unsafe { write.block(false).enew(&mut event).enq()? };
        flush(buffer)?;
        timeline::transfer("upload", &event);
        events.push(event);
    }
    Ok(events)
}

/// Fills `values` from `buffer`, once the queue's earlier commands have ended. Returns whether
/// `inspects` is set and a value is NaN or infinite.
fn download<T: Sample>(
    buffer: &Buffer<T>,
    staging: &mut [&mut [u8]; 2],
    values: &mut [T],
    inspects: bool,
) -> Result<bool> {
    let (chunk_len, len) = (staging[0].len() / size_of::<T>(), values.len());
    let start = |first: usize, pinned: &mut [u8]| -> Result<Event> {
        let pinned = &mut bytemuck::cast_slice_mut(pinned)[..chunk_len.min(len - first)];
        let mut event = Event::empty();
        // SAFETY: the host next touches this staging buffer after the transfer has ended.
        unsafe { buffer.read(pinned).offset(first).block(false).enew(&mut event).enq()? };
        flush(buffer)?;
        timeline::transfer("download", &event);
        Ok(event)
    };
    let (mut arriving, mut found) = (start(0, staging[0])?, false);
    for (number, chunk) in values.chunks_mut(chunk_len).enumerate() {
        arriving.wait_for()?;
        let next = (number + 1) * chunk_len;
        if next < len {
            arriving = start(next, staging[(number + 1) % 2])?;
        }
        let pinned = &bytemuck::cast_slice(staging[number % 2])[..chunk.len()];
        found |= copy_on_all_cores(pinned, chunk, inspects);
    }
    Ok(found)
}

/// A driver may hold commands back until their queue is flushed.
fn flush<T: Sample>(buffer: &Buffer<T>) -> Result<()> {
    Ok(buffer.default_queue().into_iter().try_for_each(ocl::Queue::flush)?)
}

/// Returns whether `inspects` is set and a value is NaN or infinite. Each part is inspected just
/// after it is copied, while it is still in the cache.
fn copy_on_all_cores<T: Sample>(from: &[T], to: &mut [T], inspects: bool) -> bool {
    let copy = |(to, from): (&mut [T], &[T])| {
        to.copy_from_slice(from);
        inspects && has_non_finite(from)
    };
    // A thread of a pool takes up other jobs while it waits. If the caller holds a lock on the
    // convolver, such a job could wait for that lock for ever.
    let is_in_pool = rayon::current_thread_index().is_some();
    if is_in_pool || size_of_val(from) <= MOST_BYTES_FOR_ONE_CORE {
        return copy((to, from));
    }
    let len = COPY_BYTES / size_of::<T>();
    to.par_chunks_mut(len).zip(from.par_chunks(len)).map(copy).reduce(|| false, |a, b| a | b)
}

/// The loop does not stop at the first such value, so that the compiler can use vectors.
fn has_non_finite<T: Sample>(values: &[T]) -> bool {
    values.iter().fold(false, |found, value| found | !value.is_finite())
}

/// Waits for each event in turn. That reports a failed command, which finishing the queue would
/// not.
fn wait_for_all(events: &[Event]) -> Result<()> {
    Ok(events.iter().rev().try_for_each(|event| event.wait_for())?)
}
