//! Copying slices to a device's buffer and back.
//!
//! A GPU copies at full speed only to and from pinned memory, so an ordinary slice goes through a few
//! pinned staging buffers, a chunk at a time:
//!
//! ```text
//! the host's cores   copy chunk 0   copy chunk 1   copy chunk 2
//! the link                          send chunk 0   send chunk 1   send chunk 2
//! ```

use std::collections::VecDeque;
use std::ops::{Deref, Range};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use ocl::{Buffer, Event, OclPrm, Queue};
use sdk_common::memory::Pinned;
use sdk_common::{Result, timeline};

use super::copy::{Parts, bypassing_caches, gather, scatter};

/// The fewest and the most bytes in a chunk of a large slice.
const CHUNK_BYTES: [usize; 2] = [2 << 20, 16 << 20];
/// The staging buffers that are in use at once: up to this many, with up to this many bytes together.
const MOST_BUFFERS: usize = 2 * super::QUEUES;
const MOST_BYTES: usize = 2 * CHUNK_BYTES[1];

/// The staging buffers that are not in use. Pinning memory is slow, so they are kept from call to call.
pub type Staging = Vec<Pinned>;

#[derive(Debug, Default)]
pub struct Transfers<'a> {
    /// The transfers that are using a staging buffer, the oldest first. A download has the parts that
    /// are to be filled from that buffer.
    staged: VecDeque<(Pinned, Event, Parts<&'a mut [u8]>)>,
}

impl<'a> Transfers<'a> {
    /// Starts copying `parts` to `buffer`, and adds the commands' events to `events`.
    pub fn upload<T: OclPrm + Pod>(
        &mut self,
        free: &mut Staging,
        (queue, is_cpu): (&Queue, bool),
        buffer: &Buffer<T>,
        parts: Parts<&'a [T]>,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        let mut start = |first: usize, values: &[T]| -> Result<Event> {
            let mut event = Event::empty();
            // SAFETY: the trip keeps `values` borrowed, or its staging buffer unused, until the transfer has ended.
            unsafe { buffer.write(values).offset(first).block(false).enew(&mut event).enq()? };
            timeline::transfer("upload", &event);
            events.push(event.clone());
            Ok(event)
        };
        if !is_cpu && parts.iter().all(|(_, part)| Pinned::holds(queue, part)) {
            return parts.into_iter().try_for_each(|(first, part)| start(first, part).map(drop));
        }
        let parts = Vec::from_iter(
            parts.into_iter().map(|(at, part)| (at * size_of::<T>(), cast_slice(part))),
        );
        if is_cpu {
            // SAFETY: this is the only mapping, and the queue's earlier commands end before it begins.
            let mut mapped = unsafe { buffer.map().write_invalidate().enq()? };
            gather(parts, cast_slice_mut(&mut mapped), <[u8]>::copy_from_slice);
            return Ok(mapped.unmap().enq()?);
        }
        for (range, parts) in in_chunks(parts, <[u8]>::split_at) {
            let pinned = self.add(free, queue, range.len(), Vec::new())?;
            gather(parts, &mut pinned.0, bypassing_caches);
            pinned.1 = start(range.start / size_of::<T>(), cast_slice(&pinned.0[..range.len()]))?;
            queue.flush()?;
        }
        Ok(())
    }

    /// Starts filling `parts` from `buffer`, after the queue's earlier commands.
    pub fn download<T: OclPrm + Pod>(
        &mut self,
        free: &mut Staging,
        (queue, is_cpu): (&Queue, bool),
        buffer: &Buffer<T>,
        parts: Parts<&'a mut [T]>,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        let mut start = |first: usize, values: &mut [T]| -> Result<Event> {
            let mut event = Event::empty();
            // SAFETY: the trip keeps `values` borrowed, or its staging buffer unused, until the transfer has ended.
            unsafe { buffer.read(values).offset(first).block(false).enew(&mut event).enq()? };
            timeline::transfer("download", &event);
            events.push(event.clone());
            Ok(event)
        };
        if !is_cpu && parts.iter().all(|(_, part)| Pinned::holds(queue, part)) {
            return parts.into_iter().try_for_each(|(first, part)| start(first, part).map(drop));
        }
        let parts = Vec::from_iter(
            parts.into_iter().map(|(at, part)| (at * size_of::<T>(), cast_slice_mut(part))),
        );
        if is_cpu {
            // SAFETY: this is the only mapping, and the queue's earlier commands end before it begins.
            let mut mapped = unsafe { buffer.map().read().enq()? };
            scatter(cast_slice(&mapped), parts);
            return Ok(mapped.unmap().enq()?);
        }
        for (range, parts) in in_chunks(parts, <[u8]>::split_at_mut) {
            let pinned = self.add(free, queue, range.len(), parts)?;
            pinned.1 =
                start(range.start / size_of::<T>(), cast_slice_mut(&mut pinned.0[..range.len()]))?;
            queue.flush()?;
        }
        Ok(())
    }

    /// Adds a transfer, with a staging buffer of at least `bytes` and no event yet.
    fn add(
        &mut self,
        free: &mut Staging,
        queue: &Queue,
        bytes: usize,
        parts: Parts<&'a mut [u8]>,
    ) -> Result<&mut (Pinned, Event, Parts<&'a mut [u8]>)> {
        let room = bytes.next_power_of_two();
        while self.staged.len() >= MOST_BUFFERS
            || self.staged.iter().map(|(pinned, ..)| pinned.len()).sum::<usize>() + room
                > MOST_BYTES
        {
            self.finish_oldest(free)?;
        }
        free.sort_by_key(|pinned| pinned.len());
        let pinned = match free.iter().position(|pinned| pinned.len() >= bytes) {
            Some(smallest) => free.remove(smallest),
            None => {
                free.pop();
                Pinned::new(queue, room)?
            }
        };
        self.staged.push_back((pinned, Event::empty(), parts));
        Ok(self.staged.back_mut().expect("it has just been added"))
    }

    pub fn finish(&mut self, free: &mut Staging) -> Result<()> {
        (0..self.staged.len()).try_for_each(|_| self.finish_oldest(free))
    }

    fn finish_oldest(&mut self, free: &mut Staging) -> Result<()> {
        // If the wait fails, the buffer stays here until the trip has finished its queues.
        self.staged.front().map(|(_, event, _)| event.wait_for()).transpose()?;
        if let Some((pinned, _, parts)) = self.staged.pop_front() {
            scatter(&pinned, parts);
            free.push(pinned);
        }
        Ok(())
    }
}

/// Cuts the range of bytes that `parts` span into chunks. Each has its range, and its own parts with
/// their offsets in that range.
fn in_chunks<S: Deref<Target = [u8]>>(
    parts: Parts<S>,
    split_at: fn(S, usize) -> (S, S),
) -> Vec<(Range<usize>, Parts<S>)> {
    let end = parts.last().map_or(0, |(at, part)| at + part.len());
    let chunk = (end / 4).next_power_of_two().clamp(CHUNK_BYTES[0], CHUNK_BYTES[1]);
    let mut chunks = Vec::from_iter(
        (0..end).step_by(chunk).map(|start| (start..end.min(start + chunk), Vec::new())),
    );
    for (mut at, mut rest) in parts {
        while !rest.is_empty() {
            let (len, head) = (rest.len().min(chunk - at % chunk), rest);
            let (head, tail) = split_at(head, len);
            chunks[at / chunk].1.push((at % chunk, head));
            (at, rest) = (at + len, tail);
        }
    }
    chunks
}
