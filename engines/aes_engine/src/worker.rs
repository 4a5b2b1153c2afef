//! A worker: the kernel and the queues with which an engine uses one device.

use engine_common::transfer::{Link, QUEUES, has_sticky_errors};
use ocl::{Event, Queue};
use sdk_common::{Compiler, DeviceInfo, Error, Result, timeline};

use crate::{AesKernel, AesProgram, BLOCK, Cipher, Rung, reference};

/// Whole blocks of a message.
pub struct Chunk<'a> {
    /// The offset of `source` in the message.
    pub position: u64,
    pub source: &'a [u8],
    pub destination: &'a mut [u8],
}

#[derive(Debug)]
pub struct Worker {
    pub rung: Rung,
    /// The names of the rung and the device, for error messages.
    pub subject: String,
    pub queue: Queue,
    kernel: AesKernel,
    needs_events: bool,
    link: Link<u8, u8>,
}

impl Worker {
    pub fn new(
        compiler: &Compiler,
        device: &DeviceInfo,
        cipher: &Cipher,
        rung: Option<Rung>,
    ) -> Result<Self> {
        let context = device.open()?.context();
        let program = AesProgram::build(compiler, &context, device, cipher, rung)?;
        let queue = device.queue_without_timestamps(&context)?;
        Ok(Self {
            rung: program.rung(),
            subject: format!("{} on {}", program.rung(), device.name),
            kernel: program.kernel(&queue, cipher)?,
            needs_events: timeline::needs_events() || !has_sticky_errors(device),
            link: Link::new(device, context, Some(BLOCK)).starting_with(&queue),
            queue,
        })
    }

    /// Transforms the chunks that `next` gives, until it gives none. `next` is told how many chunks the
    /// device still has in its queues. If `is_sharing`, that number is kept small, so that the worker
    /// takes no chunk that another device could start sooner.
    pub fn run<'a>(
        &mut self,
        cipher: &Cipher,
        is_sharing: bool,
        mut next: impl FnMut(usize) -> Option<Chunk<'a>>,
    ) -> Result<()> {
        self.kernel.set_cipher(cipher)?;
        self.link.trip(|trip| {
            for sent in 0.. {
                is_sharing.then(|| trip.wait_until(QUEUES - 1)).transpose()?;
                let Some(Chunk { position, source, destination }) = next(sent.min(QUEUES - 1))
                else {
                    break;
                };
                let launch = |queue: &_, input: &_, output: &_| {
                    let (mut event, first_block) =
                        (self.needs_events.then(Event::empty), position / BLOCK as u64);
                    self.kernel.launch(
                        queue,
                        [input, output],
                        source.len(),
                        first_block,
                        event.as_mut(),
                    )?;
                    Ok(Vec::from_iter(event))
                };
                // SAFETY: the kernel runs on the given queue, only reads its input, and keeps no clone.
                unsafe { trip.send(source, destination, launch)? };
            }
            Ok(())
        })
    }
}

/// Compares `result` with the host's result for `source`, which starts at `position` in its message.
pub fn verify(
    cipher: &Cipher,
    position: u64,
    source: &[u8],
    result: &[u8],
    subject: &str,
) -> Result<()> {
    let mut expected = source.to_vec();
    reference::apply(cipher, position / BLOCK as u64, &mut expected);
    if *result == *expected {
        return Ok(());
    }
    // The error message leaves out the bytes' values, since they may be plaintext.
    let (len, wrong) = (source.len(), result.iter().zip(&expected).filter(|(a, b)| a != b).count());
    Err(Error::Wrong(format!(
        "{subject}: {wrong} of the {len} bytes from offset {position} are wrong"
    )))
}
