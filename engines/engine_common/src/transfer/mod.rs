//! The trip from host memory, through a device's kernels, and back.
//!
//! A job is cut into pieces. One thread gives each piece to the next of four queues, as an upload,
//! the kernels and a download, and does not wait for it. So one piece is uploaded while another is
//! downloaded. The queues have no profiling, which would nearly double the cost of a command.
//!
//! How a slice reaches the device depends on where it is:
//!
//! - A CPU device works on the slice itself.
//! - A GPU copies [pinned](sdk_common::memory::Pinned) memory directly.
//! - Any other slice goes through the pinned buffers of `staging`.
//!
//! A [`Stream`] adds threads that read and write files meanwhile.

mod copy;
mod staging;
mod stream;

use std::collections::VecDeque;

use bytemuck::Pod;
use ocl::{Buffer, Context, Event, EventList, OclPrm, Queue};
use sdk_common::memory::{self, Borrowed};
use sdk_common::{DeviceInfo, Error, Kind, Result};

use staging::{Staging, Transfers};
pub use stream::Stream;

/// The number of queues: one each for a piece's upload, kernels and download, and one to cover their gaps.
pub const QUEUES: usize = 4;

/// The most pieces in a GPU's queues. It only bounds the memory that their commands take.
const MOST_PIECES: usize = 256;

/// The host's side of one device buffer.
#[derive(Debug)]
pub struct Side<S> {
    /// The elements that the buffer must have room for.
    pub len: usize,
    /// Each slice, with its offset in the buffer, in the order of those offsets.
    pub parts: Vec<(usize, S)>,
}

impl<'a, T> From<&'a [T]> for Side<&'a [T]> {
    fn from(slice: &'a [T]) -> Self {
        Self { len: slice.len(), parts: vec![(0, slice)] }
    }
}

impl<'a, T> From<&'a mut [T]> for Side<&'a mut [T]> {
    fn from(slice: &'a mut [T]) -> Self {
        Self { len: slice.len(), parts: vec![(0, slice)] }
    }
}

/// The queues and buffers with which slices of `I` go to a device, and slices of `O` come back. All
/// are made when they are first needed, and then kept.
#[derive(Debug)]
pub struct Link<I: OclPrm, O: OclPrm> {
    device: DeviceInfo,
    alignment: Option<usize>,
    has_sticky_errors: bool,
    lanes: Vec<Lane<I, O>>,
    staging: Staging,
    /// This comes last, so that it is released after its queues.
    context: Context,
}

/// A queue, and the device's buffers for the pieces that go to it.
#[derive(Debug)]
struct Lane<I: OclPrm, O: OclPrm> {
    queue: Queue,
    input: Option<Buffer<I>>,
    output: Option<Buffer<O>>,
}

impl<I: OclPrm + Pod, O: OclPrm + Pod> Link<I, O> {
    /// A CPU device works on a slice in place if its address is a multiple of `alignment`, which is
    /// what the kernels need. With `None`, it never does.
    pub fn new(device: &DeviceInfo, context: Context, alignment: Option<usize>) -> Self {
        let alignment = alignment.filter(|_| device.kind == Kind::Cpu);
        Self {
            device: device.clone(),
            alignment,
            has_sticky_errors: has_sticky_errors(device),
            lanes: Vec::new(),
            staging: Staging::default(),
            context,
        }
    }

    /// Has the first piece of each trip use `queue`, for kernels that are bound to it.
    pub fn starting_with(self, queue: &Queue) -> Self {
        Self { lanes: vec![Lane { queue: queue.clone(), input: None, output: None }], ..self }
    }

    /// Calls `send` to start the pieces of one job, and waits until all their results are in host
    /// memory. However it ends, even by a panic, no command is left running on the slices.
    ///
    /// # Errors
    ///
    /// The error of `send`, or of a command that it has started.
    pub fn trip<'a, T>(
        &mut self,
        send: impl FnOnce(&mut Trip<'_, 'a, I, O>) -> Result<T>,
    ) -> Result<T> {
        let mut trip =
            Trip { link: self, sent: 0, pieces: VecDeque::new(), transfers: Transfers::default() };
        let value = send(&mut trip)?;
        trip.transfers.finish(&mut trip.link.staging)?;
        trip.wait_until(0).map(|()| value)
    }
}

/// The pieces of one job that are under way. [`Link::trip`] makes one.
#[derive(Debug)]
pub struct Trip<'l, 'a, I: OclPrm, O: OclPrm> {
    link: &'l mut Link<I, O>,
    sent: usize,
    pieces: VecDeque<Piece<'a, I, O>>,
    transfers: Transfers<'a>,
}

#[derive(Debug)]
struct Piece<'a, I: OclPrm, O: OclPrm> {
    events: Vec<Event>,
    _in_place: (Option<Borrowed<'a, I>>, Option<Borrowed<'a, O>>),
}

impl<'a, I: OclPrm + Pod, O: OclPrm + Pod> Trip<'_, 'a, I, O> {
    /// Starts one piece. `launch` gets a queue and the device's two buffers, and returns the events
    /// of the kernels that it starts.
    ///
    /// # Errors
    ///
    /// The error of `launch`, or of a command of this piece or an earlier one.
    ///
    /// # Safety
    ///
    /// `launch` must use only that queue, must not write the input, and must keep no clone of either buffer.
    pub unsafe fn send(
        &mut self,
        input: impl Into<Side<&'a [I]>>,
        output: impl Into<Side<&'a mut [O]>>,
        launch: impl FnOnce(&Queue, &Buffer<I>, &Buffer<O>) -> Result<Vec<Event>>,
    ) -> Result<()> {
        let (input, mut output, is_cpu) =
            (input.into(), output.into(), self.link.device.kind == Kind::Cpu);
        self.wait_until(if is_cpu { QUEUES - 1 } else { MOST_PIECES })?;
        let Link { device, alignment, lanes, staging, context, has_sticky_errors } =
            &mut *self.link;
        if lanes.len() == self.sent % QUEUES {
            lanes.push(Lane {
                queue: device.queue_without_timestamps(context)?,
                input: None,
                output: None,
            });
        }
        let lane = &mut lanes[self.sent % QUEUES];
        let (queue, mut events) = (&lane.queue, Vec::new());
        self.sent += 1;

        let is_aligned =
            |address: usize| alignment.is_some_and(|bytes| address.is_multiple_of(bytes));
        // SAFETY: `launch` keeps the promises that `Borrowed` needs, and the piece holds each until it has ended.
        let in_place = unsafe {
            let source = match input.parts[..] {
                [(0, all)] if all.len() == input.len && is_aligned(all.as_ptr().addr()) => {
                    Some(Borrowed::input(queue, all)?)
                }
                _ => None,
            };
            let is_whole = |(at, all): &mut (usize, &mut [O])| {
                *at == 0 && all.len() == output.len && is_aligned(all.as_ptr().addr())
            };
            (
                source,
                output
                    .parts
                    .pop_if(is_whole)
                    .map(|(_, all)| Borrowed::output(queue, all))
                    .transpose()?,
            )
        };
        let source = match &in_place.0 {
            Some(slice) => slice,
            None => {
                let buffer = with_room(&mut lane.input, queue, input.len)?;
                self.transfers.upload(
                    staging,
                    (queue, is_cpu),
                    buffer,
                    input.parts,
                    &mut events,
                )?;
                buffer
            }
        };
        let result = match &in_place.1 {
            Some(slice) => slice,
            None => with_room(&mut lane.output, queue, output.len)?,
        };
        events.extend(launch(queue, source, result)?);
        match &in_place.1 {
            Some(slice) => events.push(slice.start_update()?),
            None => self.transfers.download(
                staging,
                (queue, is_cpu),
                result,
                output.parts,
                &mut events,
            )?,
        }
        queue.flush()?;
        if *has_sticky_errors {
            events.drain(..events.len().saturating_sub(1));
        }
        self.pieces.push_back(Piece { events, _in_place: in_place });
        Ok(())
    }

    /// Waits until the device has no more than `count` pieces left to do.
    ///
    /// # Errors
    ///
    /// If one of their commands has failed. Only its event shows that, and finishing its queue would not.
    pub fn wait_until(&mut self, count: usize) -> Result<()> {
        // One wait for all the events takes a fraction of the time of a wait for each.
        let done = self.pieces.len().saturating_sub(count);
        let events = self.pieces.iter_mut().take(done).flat_map(|piece| piece.events.drain(..));
        let events = EventList::from(Vec::from_iter(events));
        if !events.is_empty() {
            ocl::core::wait_for_events(events.len() as u32, &events)?;
        }
        self.pieces.drain(..done);
        Ok(())
    }
}

impl<I: OclPrm, O: OclPrm> Drop for Trip<'_, '_, I, O> {
    fn drop(&mut self) {
        self.link.lanes.iter().take(self.sent).for_each(|lane| _ = lane.queue.finish());
    }
}

/// Whether a failed command makes every later command of its context fail too, as on NVIDIA's driver. Then
/// a piece's last event shows any failure, and its kernels need no events, which cost 2 µs each there.
pub fn has_sticky_errors(device: &DeviceInfo) -> bool {
    device.nvidia_capability().is_some()
}

/// The `kept` buffer, or a new one if that has fewer than `len` elements.
fn with_room<'a, T: OclPrm + Pod>(
    kept: &'a mut Option<Buffer<T>>,
    queue: &Queue,
    len: usize,
) -> Result<&'a Buffer<T>> {
    if let Some(buffer) = kept.take().filter(|buffer| buffer.len() >= len) {
        return Ok(kept.insert(buffer));
    }
    let buffer = memory::buffer(queue, len)?;
    memory::poison(&buffer)?;
    Ok(kept.insert(buffer))
}

/// A vector of `len` zeros for a trip's results. The operating system supplies its pages only once they
/// are written, which a trip does on all cores.
///
/// # Errors
///
/// If the host has too little memory.
pub fn zeroed<T: Pod>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::Input(format!("there is not enough memory for {len} values")))
}
