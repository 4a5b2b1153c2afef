//! Reading, the device's work, and writing, all at the same time and in constant memory.
//!
//! Each step has a thread. Two pinned buffers for input circulate between the reader and the device,
//! and two for output between the device and the writer, so one of each pair is filled while the other
//! is emptied. A step that fails drops its ends of the channels, and that stops the other steps.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::{panic, thread};

use ocl::Queue;
use sdk_common::Result;
use sdk_common::memory::Pinned;

/// The pinned buffers of streams, which are kept from one stream to the next.
#[derive(Debug, Default)]
pub struct Stream([Vec<Pinned>; 2]);

impl Stream {
    /// Takes up to `most_pieces` through `read`, `work` and `write`, in order. `read` fills the input
    /// buffer, and returns a note on the piece for the other two, or `None` at the end. `work` fills
    /// the output buffer. `bytes` has the lengths of those buffers, which the driver of `queue` pins.
    ///
    /// # Errors
    ///
    /// That of the earliest piece that fails.
    pub fn run<Note: Send>(
        &mut self,
        queue: &Queue,
        bytes: [usize; 2],
        most_pieces: usize,
        mut read: impl FnMut(usize, &mut [u8]) -> Result<Option<Note>> + Send,
        mut work: impl FnMut(&mut Note, &[u8], &mut [u8]) -> Result<()>,
        mut write: impl FnMut(Note, &[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        let ([inputs, outputs], count) = (&mut self.0, most_pieces.min(2));
        let (to_reader, empty_inputs) = circulate(inputs, queue, bytes[0], count)?;
        let (to_device, empty_outputs) = circulate(outputs, queue, bytes[1], count)?;
        let ((send_input, full_inputs), (send_output, full_outputs)) = (channel(), channel());

        // A send fails only if the next step has failed, and that step reports why.
        let reader = move || {
            for (piece, buffer) in (0..most_pieces).zip(empty_inputs) {
                let Some(note) = read(piece, buffer)? else { break };
                let _ = send_input.send((note, buffer));
            }
            Ok(())
        };
        let device = move || {
            for ((mut note, input), output) in full_inputs.into_iter().zip(empty_outputs) {
                work(&mut note, input, output)?;
                let _ = (to_reader.send(input), send_output.send((note, output)));
            }
            Ok(())
        };
        let writer = move || {
            for (note, buffer) in full_outputs {
                write(note, buffer)?;
                let _ = to_device.send(buffer);
            }
            Ok(())
        };

        thread::scope(|scope| {
            let threads = [scope.spawn(reader), scope.spawn(writer)];
            let worked: Result<()> = device();
            let [read, written]: [Result<()>; 2] = threads
                .map(|thread| thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic)));
            written.and(worked).and(read)
        })
    }
}

type Channel<'a> = (Sender<&'a mut [u8]>, Receiver<&'a mut [u8]>);

/// A channel that already holds `count` buffers of `bytes`, which are those in `kept` where possible.
fn circulate<'a>(
    kept: &'a mut Vec<Pinned>,
    queue: &Queue,
    bytes: usize,
    count: usize,
) -> Result<Channel<'a>> {
    kept.retain(|buffer| buffer.len() >= bytes);
    while kept.len() < count {
        kept.push(Pinned::new(queue, bytes)?);
    }
    let (sender, receiver) = channel();
    kept.iter_mut().for_each(|buffer| _ = sender.send(&mut buffer[..bytes]));
    Ok((sender, receiver))
}
