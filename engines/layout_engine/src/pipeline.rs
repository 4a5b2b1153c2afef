//! A pipeline of three steps that run at the same time: reading, the device's work, and writing.
//!
//! Each step has a thread. Two staging buffers for input circulate between the reader and the
//! device, and two for output between the device and the writer, so one of each pair is filled
//! while the other is emptied. A step that fails drops its ends of the channels, and that stops the
//! other steps.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use ocl::Queue;
use sdk_common::Result;
use sdk_common::memory::Pinned;

/// Takes pieces 0 to `pieces - 1` through `read`, `work` and `write`, in order. `staging_bytes` has
/// two lengths: that of the input buffer, which `read` fills, and that of the output buffer, which
/// `work` fills.
pub fn run(
    queue: &Queue,
    staging_bytes: [usize; 2],
    pieces: usize,
    mut read: impl FnMut(usize, &mut [u8]) -> Result<()> + Send,
    mut work: impl FnMut(usize, &[u8], &mut [u8]) -> Result<()>,
    mut write: impl FnMut(usize, &[u8]) -> Result<()> + Send,
) -> Result<()> {
    let buffers = |bytes| (0..pieces.min(2)).map(|_| Pinned::new(queue, bytes)).collect();
    let [inputs, outputs]: [Result<Vec<Pinned>>; 2] = staging_bytes.map(buffers);
    let (mut inputs, mut outputs) = (inputs?, outputs?);
    let (to_reader, empty_inputs) = holding(&mut inputs);
    let (to_device, empty_outputs) = holding(&mut outputs);
    let ((send_input, full_inputs), (send_output, full_outputs)) = (channel(), channel());

    // A send fails only if the next step has failed, and that step reports why.
    let reader = move || {
        for (piece, buffer) in (0..pieces).zip(empty_inputs) {
            read(piece, buffer)?;
            let _ = send_input.send(buffer);
        }
        Ok(())
    };
    let device = move || {
        let buffers = full_inputs.into_iter().zip(empty_outputs);
        for (piece, (input, output)) in buffers.enumerate() {
            work(piece, input, output)?;
            let _ = (to_reader.send(input), send_output.send(output));
        }
        Ok(())
    };
    let writer = move || {
        for (piece, buffer) in full_outputs.into_iter().enumerate() {
            write(piece, buffer)?;
            let _ = to_device.send(buffer);
        }
        Ok(())
    };

    thread::scope(|scope| {
        let threads = [scope.spawn(reader), scope.spawn(writer)];
        let worked: Result<()> = device();
        let [read, written]: [Result<()>; 2] = threads
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        read.and(worked).and(written)
    })
}

/// A channel that already holds each of `buffers`.
fn holding(buffers: &mut [Pinned]) -> (Sender<&mut [u8]>, Receiver<&mut [u8]>) {
    let (sender, receiver) = channel();
    for buffer in buffers {
        let _ = sender.send(&mut buffer[..]);
    }
    (sender, receiver)
}
