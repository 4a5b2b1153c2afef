//! An [`Engine`] takes one message after another. Its `scheduler` shares a message's chunks between
//! the devices' `worker`s, and a worker launches a `kernel` with the shape that `tuning` gives.

use std::io::{BufReader, Read, Write};
use std::mem;

use engine_common::transfer::{QUEUES, Stream, zeroed};
use sdk_common::{Compiler, DeviceInfo, Error, Result};

use crate::known_answer::KnownAnswer;
use crate::pipe::{self, EndOnDrop, PipeReader};
use crate::scheduler::{Scheduler, Team};
use crate::worker::{self, Chunk, Worker};
use crate::{BLOCK, Cipher, Rung, kernel, padding, tuning};

/// The most of a stream that is read at a time, however many devices there are. It is held five times:
/// in the four buffers of a [`Stream`], and as the reference's result.
const MOST_STREAM_BYTES: usize = 32 << 20;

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
    stream: Stream,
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
            (device.limits.buffer_bytes / 2).min(device.limits.memory_bytes / (4 * QUEUES))
        };
        let smallest = devices.iter().map(room).min();
        let smallest = smallest.ok_or_else(|| Error::Input("no device was given".into()))?;
        let chunk_bytes = whole_blocks(settings.chunk_bytes.min(smallest));
        let test = KnownAnswer::like(cipher, chunk_bytes);

        let workers =
            devices.iter().map(|device| Worker::new(compiler, device, cipher, settings.rung));
        let mut workers = workers.collect::<Result<Vec<_>>>()?;
        let rates = workers.iter_mut().map(|worker| test.run(worker)).collect::<Result<_>>()?;
        let rungs = workers.iter().map(|worker| worker.rung).collect();
        let (scheduler, settings) =
            (Scheduler::new(workers, rates), Settings { chunk_bytes, ..settings });
        Ok(Self {
            scheduler,
            rungs,
            built_for: tuning::cipher_options(cipher),
            settings,
            stream: Stream::default(),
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
        kernel::require_built_for(&self.built_for, cipher)?;
        let mut output = zeroed(input.len() + BLOCK)?;
        let len =
            self.transform(cipher, (0, true), input, &mut output, &mut vec![0; self.rungs.len()])?;
        output.truncate(len);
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
        self.run_stream(cipher, input, output, None)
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
        self.run_stream(cipher, reader, output, Some(end_on_drop))
    }

    /// Transforms the whole blocks of `input` into `output`, which has the same length, with no
    /// padding. Returns how many bytes each device took.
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
        kernel::require_built_for(&self.built_for, cipher)?;
        let mut taken = vec![0; self.rungs.len()];
        self.share(cipher, only.map(Team::Only), 0, [input, &[]], output, &mut taken)?;
        Ok(taken)
    }

    fn run_stream(
        &mut self,
        cipher: &Cipher,
        input: impl Read + Send,
        mut output: impl Write + Send,
        end_on_drop: Option<EndOnDrop>,
    ) -> Result<Vec<u64>> {
        kernel::require_built_for(&self.built_for, cipher)?;
        // Several devices need enough chunks at a time to share them out.
        let chunks = if self.rungs.len() == 1 { 1 } else { 2 * QUEUES * self.rungs.len() };
        let bytes = MOST_STREAM_BYTES.min(self.settings.chunk_bytes.saturating_mul(chunks));
        let (mut input, mut has_ended) = (BufReader::with_capacity(BLOCK, input), false);
        let (mut stream, queue) =
            (mem::take(&mut self.stream), self.scheduler.workers[0].queue.clone());
        let mut taken = vec![0; self.rungs.len()];

        let read = |piece: usize, buffer: &mut [u8]| {
            let chunk = (!has_ended).then(|| pipe::read_chunk(&mut input, buffer)).transpose();
            let Some((len, is_last)) = chunk.map_err(Error::io("read the input"))? else {
                return Ok(None);
            };
            has_ended = is_last;
            Ok(Some(((piece as u64 * bytes as u64, is_last), len)))
        };
        // However one of these two steps stops, even by a panic, it drops its `EndOnDrop`. That wakes
        // the reader, if it is waiting for more input.
        let (engine, counts, writer, ends_input) =
            (&mut *self, &mut taken, &mut output, end_on_drop.clone());
        let work = move |(place, len): &mut (_, usize), input: &[u8], output: &mut [u8]| {
            let _held = &ends_input;
            engine
                .transform(cipher, *place, &input[..*len], output, counts)
                .map(|result| *len = result)
        };
        let write = move |(_, len), result: &[u8]| {
            let _held = &end_on_drop;
            writer.write_all(&result[..len]).map_err(Error::io("write the output"))
        };
        let outcome = stream.run(&queue, [bytes, bytes + BLOCK], usize::MAX, read, work, write);
        self.stream = stream;
        outcome.and_then(|()| output.flush().map_err(Error::io("write the output"))).map(|()| taken)
    }

    /// Transforms the part of a message that starts at `position`, and returns the result's length.
    /// `output` has room for a block more than `input`.
    fn transform(
        &mut self,
        cipher: &Cipher,
        (position, is_last): (u64, bool),
        input: &[u8],
        output: &mut [u8],
        taken: &mut [u64],
    ) -> Result<usize> {
        is_last.then(|| cipher.check_length(position + input.len() as u64)).transpose()?;
        let (whole, spare) = input.split_at(input.len() / BLOCK * BLOCK);
        // ECB pads the last block. CTR may end in part of one: the device transforms that whole block,
        // and the bytes past the message's end are dropped.
        let (is_padded, mut last, mut len) =
            (is_last && cipher.is_padded(), [0; BLOCK], input.len());
        last[..spare.len()].copy_from_slice(spare);
        if is_padded && !cipher.decrypt {
            len = whole.len() + padding::add(&mut last, spare.len());
        }
        let last = &last[..len.next_multiple_of(BLOCK) - whole.len()];
        if let Some(device) = self.share(cipher, None, position, [whole, last], output, taken)? {
            taken[device] -= (whole.len() + last.len() - input.len()) as u64;
        }
        Ok(if is_padded && cipher.decrypt { padding::remove(&output[..len])?.len() } else { len })
    }

    /// Transforms the whole blocks of two `parts`, which follow each other from `position` in the message.
    /// Adds each device's bytes to `taken`, and returns the device that took the last chunk.
    fn share(
        &mut self,
        cipher: &Cipher,
        team: Option<Team>,
        position: u64,
        parts: [&[u8]; 2],
        output: &mut [u8],
        taken: &mut [u64],
    ) -> Result<Option<usize>> {
        let Settings { chunk_bytes, verify, .. } = self.settings;
        let sources = || {
            let with_offset =
                |end: &mut usize, source: &'_ [u8]| Some(mem::replace(end, *end + source.len()));
            let all = parts.into_iter().flat_map(|part| part.chunks(chunk_bytes));
            all.clone().scan(0, with_offset).zip(all)
        };
        let mut rest = &mut *output;
        let chunks = sources().filter_map(|(at, source)| {
            Some(Chunk {
                position: position + at as u64,
                source,
                destination: rest.split_off_mut(..source.len())?,
            })
        });
        let takers = self.scheduler.run(cipher, team, chunks.collect())?;
        for ((at, source), &device) in sources().zip(&takers) {
            taken[device] += source.len() as u64;
            let (result, subject) =
                (&output[at..at + source.len()], &self.scheduler.workers[device].subject);
            verify
                .then(|| worker::verify(cipher, position + at as u64, source, result, subject))
                .transpose()?;
        }
        Ok(takers.last().copied())
    }
}

fn whole_blocks(most_bytes: usize) -> usize {
    BLOCK * (most_bytes / BLOCK).max(1)
}
