//! A worker: the queue, kernel and buffers with which one thread uses a device.

use ocl::{Buffer, Queue};
use sdk_common::memory::{self, Borrowed, Pinned};
use sdk_common::{DeviceInfo, Error, Kind, Result};

use crate::{AesKernel, AesProgram, BLOCK, Cipher, reference};

/// A message, as the workers see it.
#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub cipher: &'a Cipher,
    /// The message's serial number. A worker that sees a new number loads the message's key.
    pub serial: u64,
    /// Whether to check each chunk against the host reference.
    pub verify: bool,
}

#[derive(Debug)]
pub struct Worker {
    pub device: DeviceInfo,
    /// The names of the rung and the device, for error messages.
    pub subject: String,
    queue: Queue,
    kernel: AesKernel,
    /// The serial number of the message whose key the kernel holds.
    keyed_for: Option<u64>,
    /// The device buffer that every chunk goes through in turn. A sub-buffer for each chunk would
    /// do too, but NVIDIA's driver stalls for milliseconds at the first use of each sub-buffer.
    on_device: Option<Buffer<u8>>,
    /// Two staging buffers: a stream's chunk is read into the first, and written from the second.
    staging: Option<[Pinned; 2]>,
}

impl Worker {
    pub fn new(device: &DeviceInfo, program: &AesProgram, cipher: &Cipher) -> Result<Self> {
        let queue = device.open()?;
        Ok(Self {
            device: device.clone(),
            subject: format!("{} on {}", program.rung(), device.name),
            kernel: program.kernel(&queue, cipher)?,
            queue,
            keyed_for: None,
            on_device: None,
            staging: None,
        })
    }

    /// Calls `work` with the worker's two staging buffers, of at least `bytes` each. The buffers
    /// are made when they are first needed.
    pub fn with_staging<T>(
        &mut self,
        bytes: usize,
        work: impl FnOnce(&mut Self, &mut [Pinned; 2]) -> Result<T>,
    ) -> Result<T> {
        let mut staging = match self.staging.take() {
            Some(staging) if staging[0].len() >= bytes => staging,
            _ => [Pinned::new(&self.queue, bytes)?, Pinned::new(&self.queue, bytes)?],
        };
        let outcome = work(self, &mut staging);
        self.staging = Some(staging);
        outcome
    }

    /// Encrypts or decrypts the whole blocks of `source` into `destination`. `position` is the byte
    /// offset of `source` in the message.
    pub fn process_chunk(
        &mut self,
        message: Message,
        position: u64,
        source: &[u8],
        destination: &mut [u8],
    ) -> Result<()> {
        if self.keyed_for != Some(message.serial) {
            self.kernel.set_cipher(message.cipher)?;
            self.keyed_for = Some(message.serial);
        }
        let first_block = position / BLOCK as u64;
        let is_aligned =
            |bytes: &[u8]| bytes.as_ptr().addr().is_multiple_of(self.device.limits.alignment_bytes);
        if self.device.kind == Kind::Cpu && is_aligned(source) && is_aligned(destination) {
            self.process_in_place(source, destination, first_block)?;
        } else {
            let buffer = match self.on_device.take() {
                Some(buffer) if buffer.len() >= source.len() => buffer,
                _ => memory::buffer(&self.queue, source.len())?,
            };
            let buffer = &*self.on_device.insert(buffer);
            self.kernel.round_trip(source, [buffer; 2], destination, first_block)?;
        }
        if !message.verify {
            return Ok(());
        }

        let mut expected = source.to_vec();
        reference::apply(message.cipher, first_block, &mut expected);
        if *destination == *expected {
            return Ok(());
        }
        // The error message leaves out the bytes' values, since they may be plaintext.
        let (len, wrong) =
            (source.len(), destination.iter().zip(&expected).filter(|(a, b)| a != b).count());
        Err(Error::Wrong(format!(
            "{}: {wrong} of the {len} bytes from offset {position} are wrong",
            self.subject
        )))
    }

    /// Runs the kernel on `source` and `destination` in place. A CPU device needs no copy, since
    /// its buffers can be the host's memory itself.
    fn process_in_place(
        &mut self,
        source: &[u8],
        destination: &mut [u8],
        first_block: u64,
    ) -> Result<()> {
        let (queue, bytes) = (&self.queue, source.len());
        // SAFETY: the kernel runs on `queue`, only reads its input, and keeps no clone of either.
        let (input, output) =
            unsafe { (Borrowed::input(queue, source)?, Borrowed::output(queue, destination)?) };
        let launch = self.kernel.enqueue(&input, &output, bytes, first_block)?;
        output.finish()?;
        // Waiting for the event reports a failed kernel, which finishing the queue would not.
        Ok(launch.wait_for()?)
    }
}
