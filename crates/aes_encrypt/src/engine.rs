//! Streaming through several devices in constant memory.
//!
//! Each device has a few lanes. A lane is a thread with its own queue and pinned buffers, and it
//! loops over three steps: read the next chunk, take it through the device, write it. Only one
//! lane reads at a time and only one writes, so the steps of different chunks overlap by
//! themselves, and a faster device comes back for more chunks.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::mem;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, PoisonError};

use ocl::{Buffer, Queue};
use sdk_common::memory::{self, Pinned};
use sdk_common::{Compiler, DeviceInfo, Error, Result, verify};

use crate::known_answer::KnownAnswer;
use crate::relay::{CutOff, Relay};
use crate::{AesKernel, AesProgram, BLOCK, Cipher, Mode, Rung, mirror, padding, reference};

/// One lane for each of reading, the device and writing, and one to cover their waits.
const LANES_PER_DEVICE: usize = 4;

/// The most host memory for chunks, however many devices there are.
const MEMORY_BUDGET: usize = 192 << 20;

/// How an [`Engine`] works. None of it changes the output.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The kernel, or `None` for each device's fastest.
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

/// Devices that have passed a known-answer test, ready to run one cipher.
pub struct Engine {
    lanes: Vec<Lane>,
    rungs: Vec<Rung>,
}

impl Engine {
    /// Builds the kernel for each of `devices`, and tests it there.
    pub fn new(
        compiler: &Compiler,
        devices: &[DeviceInfo],
        cipher: &Cipher,
        settings: Settings,
    ) -> Result<Self> {
        let smallest = devices.iter().map(|device| device.limits.buffer_bytes / 2).min();
        let smallest = smallest.ok_or_else(|| Error::Input("no device was given".into()))?;
        // A lane holds a chunk's input and output, and the reference's output.
        let affordable = MEMORY_BUDGET / (3 * LANES_PER_DEVICE * devices.len());
        let most_bytes = settings.chunk_bytes.min(affordable).min(smallest);
        let chunk_bytes = BLOCK * (most_bytes / BLOCK).max(1);
        let settings = Settings { chunk_bytes, ..settings };
        let test = KnownAnswer::like(cipher, chunk_bytes);

        let mut engine = Self { lanes: Vec::new(), rungs: Vec::new() };
        for device in devices {
            let context = device.open()?.context();
            let program = AesProgram::build(compiler, &context, device, cipher, settings.rung)?;
            for index in 0..LANES_PER_DEVICE {
                let queue = device.queue(&context)?;
                let mut lane = Lane::new(device, &queue, &program, cipher, settings)?;
                if index == 0 {
                    lane.take_test(program.kernel(&queue, &test.cipher)?, &test)?;
                }
                engine.lanes.push(lane);
            }
            engine.rungs.push(program.rung());
        }
        Ok(engine)
    }

    /// The rung that each device runs.
    pub fn rungs(&self) -> &[Rung] {
        &self.rungs
    }

    /// Transforms a whole message. In CTR every call starts from the same IV.
    pub fn process(&mut self, input: &[u8]) -> Result<Vec<u8>> {
        let mut output = Vec::with_capacity(input.len() + BLOCK);
        self.stream(input, &mut output)?;
        Ok(output)
    }

    /// Transforms all of `input` into `output`, and returns how many bytes each device took.
    /// After an error, `output` may hold the start of the result.
    pub fn stream(
        &mut self,
        input: impl Read + Send,
        output: impl Write + Send,
    ) -> Result<Vec<u64>> {
        self.run_lanes(input, output, None)
    }

    /// The same for input that can stall, such as a pipe. After a failure, `stream` waits for a
    /// read that has begun. This returns at once, and leaves that read to a thread of its own.
    pub fn stream_pipe(
        &mut self,
        input: impl Read + Send + 'static,
        output: impl Write + Send,
    ) -> Result<Vec<u64>> {
        let (relay, cut_off) = Relay::start(input).map_err(Error::io("read the input"))?;
        self.run_lanes(relay, output, Some(cut_off))
    }

    fn run_lanes(
        &mut self,
        input: impl Read + Send,
        mut output: impl Write + Send,
        cut_off: Option<CutOff>,
    ) -> Result<Vec<u64>> {
        // The writer is a baton: each chunk gets it from the one before. The first finds it waiting.
        let (first, turn) = mpsc::channel();
        let _ = first.send(&mut output);
        let reader = BufReader::with_capacity(BLOCK, input);
        let source = Mutex::new(Source { reader, position: 0, ended: false, turn });

        let taken = sdk_common::on_threads(&mut self.lanes, |lane| {
            // However this lane stops, dropping its copy ends the pipe's input. That wakes any
            // other lane that is waiting for more.
            let _ends_the_input = cut_off.clone();
            lane.work(&source)
        });
        // The baton may still lie in a channel, and it borrows `output`.
        drop((source, first));
        let taken = taken?;
        output.flush().map_err(Error::io("write the output"))?;
        Ok(taken.chunks(LANES_PER_DEVICE).map(|lanes| lanes.iter().sum()).collect())
    }
}

/// The input, and the end of the line of chunks that wait to be written.
struct Source<R, W> {
    reader: BufReader<R>,
    position: u64,
    ended: bool,
    turn: Receiver<W>,
}

/// Where a chunk lies in the stream. The writer itself is handed from each chunk to the next,
/// which keeps them in order. A lane that fails never hands it on, and that stops the others.
struct Chunk<W> {
    position: u64,
    len: usize,
    is_last: bool,
    turn: Receiver<W>,
    hand_on: Sender<W>,
}

impl<R: Read, W> Source<R, W> {
    fn next_chunk(&mut self, buffer: &mut [u8]) -> io::Result<Option<Chunk<W>>> {
        if self.ended {
            return Ok(None);
        }
        // If the read below fails or panics, no other lane may try again.
        self.ended = true;
        let mut len = 0;
        let is_last = loop {
            // With the buffer full, look ahead: padding must know that its chunk is the last.
            let outcome = match &mut buffer[len..] {
                [] => self.reader.fill_buf().map(<[u8]>::len),
                rest => self.reader.read(rest),
            };
            match outcome {
                Ok(0) => break true,
                Ok(_) if len == buffer.len() => break false,
                Ok(count) => len += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        };
        let (hand_on, next_turn) = mpsc::channel();
        let turn = mem::replace(&mut self.turn, next_turn);
        let chunk = Chunk { position: self.position, len, is_last, turn, hand_on };
        self.position += len as u64;
        self.ended = is_last;
        Ok(Some(chunk))
    }
}

struct Lane {
    kernel: AesKernel,
    // Fields drop in order, so these go before the host memory that they may wrap.
    buffers: [Buffer<u8>; 2],
    input: Pinned,
    output: Pinned,
    subject: String,
    cipher: Cipher,
    settings: Settings,
}

impl Lane {
    fn new(
        device: &DeviceInfo,
        queue: &Queue,
        program: &AesProgram,
        cipher: &Cipher,
        settings: Settings,
    ) -> Result<Self> {
        let with_padding = settings.chunk_bytes + BLOCK;
        let mut input = Pinned::new(queue, with_padding)?;
        let mut output = Pinned::new(queue, with_padding)?;
        // SAFETY: the lane owns both sides, and `round_trip` waits for its commands.
        let buffers =
            unsafe { [mirror(device, queue, &mut input)?, mirror(device, queue, &mut output)?] };
        memory::poison(&buffers[1])?;
        let subject = format!("{} on {}", program.rung(), device.name);
        let kernel = program.kernel(queue, cipher)?;
        Ok(Self { kernel, buffers, input, output, subject, cipher: cipher.clone(), settings })
    }

    fn take_test(&mut self, mut kernel: AesKernel, test: &KnownAnswer) -> Result<()> {
        let (input, output) =
            (&mut self.input[..test.input.len()], &mut self.output[..test.input.len()]);
        input.copy_from_slice(&test.input);
        kernel.round_trip(input, self.buffers.each_ref(), output, 0)?;
        test.check(output).require(format!("{} failed its known-answer test", self.subject))
    }

    /// Returns the number of bytes that this lane read.
    fn work<R: Read, W: Write>(&mut self, source: &Mutex<Source<R, W>>) -> Result<u64> {
        let mut taken = 0;
        loop {
            let mut source = source.lock().unwrap_or_else(PoisonError::into_inner);
            let next = source.next_chunk(&mut self.input[..self.settings.chunk_bytes]);
            drop(source);
            let Some(chunk) = next.map_err(Error::io("read the input"))? else {
                return Ok(taken);
            };
            // A failure waits its turn too, so the one reported is the first in the stream.
            let result = self.transform(&chunk);
            let Ok(mut writer) = chunk.turn.recv() else {
                return Ok(taken); // an earlier chunk failed, and its lane reports why
            };
            writer.write_all(result?).map_err(Error::io("write the output"))?;
            let _ = chunk.hand_on.send(writer);
            taken += chunk.len as u64;
        }
    }

    fn transform<W>(&mut self, chunk: &Chunk<W>) -> Result<&[u8]> {
        if chunk.is_last {
            self.cipher.check_length(chunk.position + chunk.len as u64)?;
        }
        let padded = chunk.is_last && self.cipher.mode == Mode::Ecb { pad: true };
        let mut len = chunk.len;
        if padded && !self.cipher.decrypt {
            len = padding::add(&mut self.input, len);
        }

        // CTR may end in part of a block. The device does all of it, and the rest is dropped.
        let (whole, first_block) = (len.next_multiple_of(BLOCK), chunk.position / BLOCK as u64);
        if whole > 0 {
            let (input, output) = (&self.input[..whole], &mut self.output[..whole]);
            self.kernel.round_trip(input, self.buffers.each_ref(), output, first_block)?;
        }
        let result = &self.output[..len];
        if self.settings.verify {
            let mut expected = self.input[..len].to_vec();
            reference::apply(&self.cipher, first_block, &mut expected);
            // The values stay out of the message: they may be plaintext.
            if !verify::exact(result, &expected).passed() {
                let (subject, start) = (&self.subject, chunk.position);
                let wrong = result.iter().zip(&expected).filter(|(a, b)| a != b).count();
                return Err(Error::Wrong(format!(
                    "{subject}: {wrong} of the {len} bytes from offset {start} are wrong"
                )));
            }
        }
        if padded && self.cipher.decrypt { padding::remove(result) } else { Ok(result) }
    }
}
