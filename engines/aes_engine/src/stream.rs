//! A message that comes from a reader and goes to a writer, in constant memory.
//!
//! A worker loops over three steps: read the next chunk, take it through the device, write it. Only
//! one worker reads at a time and only one writes, but the steps of different chunks overlap.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::mem;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, PoisonError};

use sdk_common::memory::Pinned;
use sdk_common::{Error, Result};

use crate::BLOCK;
use crate::padding;
use crate::worker::{Message, Worker};

pub struct Stream<'a, R, W> {
    message: Message<'a>,
    chunk_bytes: usize,
    source: Mutex<Source<R, W>>,
}

impl<'a, R: Read, W: Write> Stream<'a, R, W> {
    pub fn new(message: Message<'a>, chunk_bytes: usize, input: R, output: W) -> Self {
        // Each chunk receives the writer over a channel from the chunk before it. The first chunk
        // has no chunk before it, so the writer is put into its channel here.
        let (first, turn) = mpsc::channel();
        let _ = first.send(output);
        let reader = BufReader::with_capacity(BLOCK, input);
        let source = Mutex::new(Source { reader, position: 0, ended: false, turn });
        Self { message, chunk_bytes, source }
    }

    /// Makes `worker` read, transform and write the next chunk. Returns the chunk's length, or
    /// `None` if the stream has ended.
    pub fn step(&self, worker: &mut Worker) -> Result<Option<usize>> {
        worker.with_staging(self.chunk_bytes + BLOCK, |worker, staging| {
            let mut source = self.source.lock().unwrap_or_else(PoisonError::into_inner);
            let next = source.next_chunk(&mut staging[0][..self.chunk_bytes]);
            drop(source);
            let Some(chunk) = next.map_err(Error::io("read the input"))? else {
                return Ok(None);
            };
            // A failed chunk also waits for its turn to write before it returns its error, so the
            // error that is reported is the first in the stream.
            let result = self.transform(&chunk, worker, staging);
            let Ok(mut writer) = chunk.turn.recv() else {
                return Ok(None); // an earlier chunk failed, and its worker reports why
            };
            writer.write_all(result?).map_err(Error::io("write the output"))?;
            let _ = chunk.hand_on.send(writer);
            Ok(Some(chunk.len))
        })
    }

    fn transform<'t>(
        &self,
        chunk: &Chunk<W>,
        worker: &mut Worker,
        [input, output]: &'t mut [Pinned; 2],
    ) -> Result<&'t [u8]> {
        let cipher = self.message.cipher;
        if chunk.is_last {
            cipher.check_length(chunk.position + chunk.len as u64)?;
        }
        let is_padded = chunk.is_last && cipher.is_padded();
        let mut len = chunk.len;
        if is_padded && !cipher.decrypt {
            len = padding::add(input, len);
        }
        // CTR may end in part of a block. The device transforms that whole block, and the bytes
        // past the end of the message are dropped.
        let whole = len.next_multiple_of(BLOCK);
        if whole > 0 {
            worker.process_chunk(
                self.message,
                chunk.position,
                &input[..whole],
                &mut output[..whole],
            )?;
        }
        let result = &output[..len];
        if is_padded && cipher.decrypt { padding::remove(result) } else { Ok(result) }
    }
}

/// The input, and the channel on which the next chunk to be read will receive the writer.
struct Source<R, W> {
    reader: BufReader<R>,
    position: u64,
    ended: bool,
    turn: Receiver<W>,
}

/// Where a chunk lies in the stream. The writer itself is handed from each chunk to the next, which
/// keeps the chunks in order. A worker that fails never hands the writer on, and that stops the
/// other workers.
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
        // If the read below fails or panics, no other worker may try again.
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
