//! Reading a stream's input. A read from a pipe may wait for ever and cannot be cancelled, so a
//! [`PipeReader`] has a separate thread do it, and its caller can stop waiting.

use std::io::{self, BufRead, Cursor, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, Sender};
use std::{mem, thread};

/// The most bytes in one read, which is the capacity of a pipe on Linux.
const BLOCK_BYTES: usize = 64 << 10;

/// The number of blocks that circulate between the reading thread and the [`PipeReader`], which
/// bounds how far the thread reads ahead.
const BLOCKS: usize = 32;

pub struct PipeReader {
    current: Cursor<Vec<u8>>,
    /// The blocks that the thread has read. An empty block marks the end of the input.
    filled: Receiver<io::Result<Vec<u8>>>,
    spent: Sender<Vec<u8>>,
}

/// Dropping an `EndOnDrop` ends its [`PipeReader`]'s input, and so wakes a read that is waiting.
#[derive(Clone)]
pub struct EndOnDrop(Sender<io::Result<Vec<u8>>>);

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        let _ = self.0.send(Ok(Vec::new()));
    }
}

/// Fills as much of `buffer` as the input can. Returns that length, and whether the input has ended.
pub fn read_chunk(input: &mut impl BufRead, buffer: &mut [u8]) -> io::Result<(usize, bool)> {
    let mut len = 0;
    loop {
        // With the buffer full, look ahead: padding must know that its chunk is the last.
        let outcome = match &mut buffer[len..] {
            [] => input.fill_buf().map(<[u8]>::len),
            rest => input.read(rest),
        };
        match outcome {
            Ok(0) => return Ok((len, true)),
            Ok(_) if len == buffer.len() => return Ok((len, false)),
            Ok(count) => len += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

impl PipeReader {
    pub fn start(mut input: impl Read + Send + 'static) -> io::Result<(Self, EndOnDrop)> {
        let ((deliver, filled), (spent, returned)) = (mpsc::channel(), mpsc::channel());
        let end_on_drop = EndOnDrop(deliver.clone());
        thread::Builder::new().spawn(move || {
            for mut block in vec![Vec::new(); BLOCKS].into_iter().chain(returned) {
                block.resize(BLOCK_BYTES, 0);
                let outcome = read_once(&mut input, &mut block);
                let has_more = matches!(outcome, Ok(1..));
                block.truncate(*outcome.as_ref().unwrap_or(&0));
                if deliver.send(outcome.map(|_| block)).is_err() || !has_more {
                    return;
                }
            }
        })?;
        Ok((Self { current: Cursor::default(), filled, spent }, end_on_drop))
    }
}

/// Reads from `input` once, trying again if interrupted. A panic becomes an error: nobody joins the
/// reading thread, so the [`PipeReader`] would otherwise wait for ever.
fn read_once(input: &mut impl Read, block: &mut [u8]) -> io::Result<usize> {
    loop {
        match catch_unwind(AssertUnwindSafe(|| input.read(block))) {
            Ok(Err(error)) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(outcome) => return outcome,
            Err(_) => return Err(io::Error::other("the reader panicked")),
        }
    }
}

/// A `PipeReader` must not be read again after it has reported the end of its input or an error.
impl Read for PipeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            let next = self.filled.recv().map_err(io::Error::other)??;
            let _ =
                self.spent.send(mem::replace(&mut self.current, Cursor::new(next)).into_inner());
        }
        self.current.read(buffer)
    }
}
