//! An [`Engine`] takes one message after another. Its `scheduler` shares a message's chunks between
//! each device's `worker`s, and a worker launches a `kernel` with the shape that `tuning` gives.

use std::io::{Read, Write};
use std::sync::{Mutex, PoisonError};

use sdk_common::{Compiler, DeviceInfo, Error, Result};

use crate::known_answer::KnownAnswer;
use crate::pipe::{EndOnDrop, PipeReader};
use crate::scheduler::{Scheduler, Team, WORKERS_PER_DEVICE};
use crate::stream::Stream;
use crate::worker::{Message, Worker};
use crate::{AesProgram, BLOCK, Cipher, Rung, kernel, tuning};

/// The most host memory for a stream's chunks, however many devices there are.
const MEMORY_BUDGET: usize = 192 << 20;

/// How an [`Engine`] works. No setting changes the output.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The kernel, or `None` for each device's fastest constant-time kernel.
    pub rung: Option<Rung>,
    /// The most bytes that go to a device at a time.
    pub chunk_bytes: usize,
    /// Whether to check each chunk against the host reference before writing it.
    pub verify: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { rung: None, chunk_bytes: 2 << 20, verify: false }
    }
}

/// Devices that have passed a known-answer test, ready for one key size, mode and direction.
///
/// Each call takes a [`Cipher`] with the message's own key and IV, and builds nothing. In
/// CTR, one engine both encrypts and decrypts.
#[derive(Debug)]
pub struct Engine {
    scheduler: Scheduler,
    rungs: Vec<Rung>,
    /// The build options that stand for the engine's key size, mode and direction.
    built_for: String,
    settings: Settings,
    messages: u64,
}

impl Engine {
    /// Builds the kernel for ciphers like `cipher` on each of `devices`, and tests it there.
    ///
    /// # Errors
    ///
    /// If a device cannot run the kernel, or fails the test.
    pub fn new(
        compiler: &Compiler,
        devices: &[DeviceInfo],
        cipher: &Cipher,
        settings: Settings,
    ) -> Result<Self> {
        let room = |device: &DeviceInfo| {
            (device.limits.buffer_bytes / 2)
                .min(device.limits.memory_bytes / (2 * WORKERS_PER_DEVICE))
        };
        let smallest = devices.iter().map(room).min();
        let smallest = smallest.ok_or_else(|| Error::Input("no device was given".into()))?;
        let chunk_bytes = whole_blocks(settings.chunk_bytes.min(smallest));
        let test = KnownAnswer::like(cipher, chunk_bytes);

        let (mut workers, mut rungs, mut rates) = (Vec::new(), Vec::new(), Vec::new());
        for device in devices {
            let context = device.open()?.context();
            let program = AesProgram::build(compiler, &context, device, cipher, settings.rung)?;
            let own = (0..WORKERS_PER_DEVICE).map(|_| Worker::new(device, &program, cipher));
            let mut own = own.collect::<Result<Vec<_>>>()?;
            rates.push(test.run(&mut own[0])?);
            rungs.push(program.rung());
            workers.push(own);
        }
        let (scheduler, settings) =
            (Scheduler::new(workers, rates), Settings { chunk_bytes, ..settings });
        Ok(Self {
            scheduler,
            rungs,
            built_for: tuning::cipher_options(cipher),
            settings,
            messages: 0,
        })
    }

    /// The rung that each device runs.
    pub fn rungs(&self) -> &[Rung] {
        &self.rungs
    }

    /// Transforms a whole message with `cipher`. In CTR, give each message an IV of its own.
    ///
    /// # Errors
    ///
    /// If `cipher` is not of the engine's kind, the length or the padding is bad, or a device fails.
    pub fn process_with(&mut self, cipher: &Cipher, input: &[u8]) -> Result<Vec<u8>> {
        let mut output = Vec::with_capacity(input.len() + BLOCK);
        let chunks = input.len().div_ceil(self.stream_chunk_bytes()).max(1);
        self.run_stream(cipher, input, &mut output, chunks, None)?;
        Ok(output)
    }

    /// Transforms all of `input` into `output` with `cipher`, and returns how many bytes each
    /// device took. After an error, `output` may hold the start of the result.
    ///
    /// # Errors
    ///
    /// As for [`process_with`](Self::process_with), and if reading or writing fails.
    pub fn stream_with(
        &mut self,
        cipher: &Cipher,
        input: impl Read + Send,
        output: impl Write + Send,
    ) -> Result<Vec<u64>> {
        self.run_stream(cipher, input, output, usize::MAX, None)
    }

    /// Works as [`stream_with`](Self::stream_with) does, for input that can stall, such as a pipe.
    /// After a failure, `stream_with` waits for any read that has begun. This method returns at
    /// once, and leaves that read to finish on a thread of its own.
    ///
    /// # Errors
    ///
    /// As for [`process_with`](Self::process_with), and if reading or writing fails.
    pub fn stream_pipe_with(
        &mut self,
        cipher: &Cipher,
        input: impl Read + Send + 'static,
        output: impl Write + Send,
    ) -> Result<Vec<u64>> {
        let (reader, end_on_drop) =
            PipeReader::start(input).map_err(Error::io("read the input"))?;
        self.run_stream(cipher, reader, output, usize::MAX, Some(end_on_drop))
    }

    /// Transforms the whole blocks of `input` into `output`, which has the same length, with no
    /// padding and no copy on the host. Returns how many bytes each device took.
    ///
    /// `only` is the index of the one device to use. With `None`, the engine uses whichever devices
    /// are fastest. A GPU is fastest with [pinned](sdk_common::memory::Pinned) memory.
    ///
    /// # Errors
    ///
    /// If the lengths, `only` or `cipher` do not suit the engine, or a device fails.
    pub fn process_blocks(
        &mut self,
        cipher: &Cipher,
        input: &[u8],
        output: &mut [u8],
        only: Option<usize>,
    ) -> Result<Vec<u64>> {
        if input.len() != output.len() || !input.len().is_multiple_of(BLOCK) {
            return Err(Error::Input(
                "the input and the output must be as many whole blocks".into(),
            ));
        }
        if only.is_some_and(|device| device >= self.rungs.len()) {
            return Err(Error::Input(format!(
                "the engine has only {} device(s)",
                self.rungs.len()
            )));
        }
        let (message, chunk_bytes) = (self.next_message(cipher)?, self.settings.chunk_bytes);
        let chunks = input.chunks(chunk_bytes).zip(output.chunks_mut(chunk_bytes)).enumerate();
        let (size, list) = ([input.len(), chunks.len()], Mutex::new(chunks));
        self.scheduler.run_in_memory(only.map(Team::Only), size, |worker| {
            let next = list.lock().unwrap_or_else(PoisonError::into_inner).next();
            let Some((index, (source, destination))) = next else {
                return Ok(None);
            };
            worker.process_chunk(message, (index * chunk_bytes) as u64, source, destination)?;
            Ok(Some(source.len()))
        })
    }

    fn run_stream(
        &mut self,
        cipher: &Cipher,
        input: impl Read + Send,
        mut output: impl Write + Send,
        most_chunks: usize,
        end_on_drop: Option<EndOnDrop>,
    ) -> Result<Vec<u64>> {
        let stream =
            Stream::new(self.next_message(cipher)?, self.stream_chunk_bytes(), input, &mut output);
        let taken = self.scheduler.run_stream(most_chunks, |worker| {
            // However this worker stops, even by a panic, it drops its `EndOnDrop`, which ends the
            // `PipeReader`'s input. That wakes any other worker that is waiting for more input.
            let ends_the_input = end_on_drop.clone();
            let step = stream.step(worker);
            if let (Some(end_on_drop), Ok(Some(_))) = (ends_the_input, &step) {
                end_on_drop.disarm();
            }
            step
        });
        drop(stream); // The stream borrows `output`, which is flushed below.
        let taken = taken?;
        output.flush().map_err(Error::io("write the output"))?;
        Ok(taken)
    }

    fn next_message<'a>(&mut self, cipher: &'a Cipher) -> Result<Message<'a>> {
        kernel::require_built_for(&self.built_for, cipher)?;
        self.messages += 1;
        Ok(Message { cipher, serial: self.messages, verify: self.settings.verify })
    }

    fn stream_chunk_bytes(&self) -> usize {
        // A worker holds a chunk's input and output, and the reference's output.
        let affordable = MEMORY_BUDGET / (3 * WORKERS_PER_DEVICE * self.rungs.len());
        whole_blocks(self.settings.chunk_bytes.min(affordable))
    }
}

fn whole_blocks(most_bytes: usize) -> usize {
    BLOCK * (most_bytes / BLOCK).max(1)
}
