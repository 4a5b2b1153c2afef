//! Splitting and joining any number of records, a piece at a time, in constant memory.

use std::io::{self, Read, Write};

use ocl::Buffer;
use sdk_common::{Error, Result, memory, verify};

use crate::engine::pipeline;
use crate::{Splitter, reference};

/// The usual size of a piece, which is small enough to stay in a processor's last-level cache.
const PIECE_BYTES: usize = 4 << 20;
/// The average bytes of each column that a piece should have, since shorter runs are slow to write.
/// For records with many fields, this makes a piece larger than [`PIECE_BYTES`].
const COLUMN_BYTES: usize = 64 << 10;
const MAX_PIECE_BYTES: usize = 32 << 20;

impl Splitter {
    /// Splits `count` records from `input`. `append` gets a field's number and its next values.
    /// With `verify`, each piece is compared with the host's result before it is handed on.
    pub fn split_stream(
        &mut self,
        count: usize,
        mut input: impl Read + Send,
        mut append: impl FnMut(usize, &[u8]) -> io::Result<()> + Send,
        verify: bool,
    ) -> Result<()> {
        let Some(Pieces { counts, records, columns }) = self.pieces(count)? else {
            return Ok(());
        };
        let (record, queue, room) =
            (self.record.clone(), self.queue.clone(), self.room(counts.full));
        let read = |piece, bytes: &mut [u8]| {
            let bytes = &mut bytes[..counts.of(piece) * record.bytes()];
            input.read_exact(bytes).map_err(Error::io("read the records"))
        };
        // A short last piece is launched as a full one, so that its columns start at the same
        // offsets as those of the other pieces.
        let work = |piece, input: &[u8], output: &mut [u8]| {
            memory::write(&records, input)?;
            verify.then(|| memory::poison(&columns)).transpose()?;
            self.enqueue_split(&records, &columns, counts.full)?.wait_for()?;
            memory::read(&columns, output)?;
            if verify {
                let places = record.columns(counts.full, room);
                for (place, expected) in places.into_iter().zip(reference::split(&record, input)) {
                    verify::exact(&output[place], &expected).require(counts.name(piece))?;
                }
            }
            Ok(())
        };
        let write = |piece, bytes: &[u8]| {
            let mut places = record.columns(counts.of(piece), room).into_iter().enumerate();
            let written = places.try_for_each(|(field, place)| append(field, &bytes[place]));
            written.map_err(Error::io("write the columns"))
        };
        pipeline::run(&queue, [records.len(), columns.len()], counts.pieces(), read, work, write)
    }

    /// Joins `count` records into `output`. `take` gets a field's number, and fills in that field's
    /// next values. With `verify`, each piece is compared with the host's result before it is
    /// written.
    pub fn join_stream(
        &mut self,
        count: usize,
        mut take: impl FnMut(usize, &mut [u8]) -> io::Result<()> + Send,
        mut output: impl Write + Send,
        verify: bool,
    ) -> Result<()> {
        let Some(Pieces { counts, records, columns }) = self.pieces(count)? else {
            return Ok(());
        };
        let (record, queue, room) =
            (self.record.clone(), self.queue.clone(), self.room(counts.full));
        let read = |piece, bytes: &mut [u8]| {
            let mut places = record.columns(counts.of(piece), room).into_iter().enumerate();
            let taken = places.try_for_each(|(field, place)| take(field, &mut bytes[place]));
            taken.map_err(Error::io("read the columns"))
        };
        let work = |piece, input: &[u8], output: &mut [u8]| {
            memory::write(&columns, input)?;
            verify.then(|| memory::poison(&records)).transpose()?;
            self.enqueue_join(&columns, &records, counts.full)?.wait_for()?;
            memory::read(&records, output)?;
            if verify {
                let places = record.columns(counts.full, room).into_iter();
                let expected =
                    reference::join(&record, &Vec::from_iter(places.map(|place| &input[place])));
                verify::exact(output, &expected).require(counts.name(piece))?;
            }
            Ok(())
        };
        let write = |piece, bytes: &[u8]| {
            let bytes = &bytes[..counts.of(piece) * record.bytes()];
            output.write_all(bytes).map_err(Error::io("write the records"))
        };
        pipeline::run(&queue, [columns.len(), records.len()], counts.pieces(), read, work, write)?;
        output.flush().map_err(Error::io("write the records"))
    }

    /// Launches the kernel that splits `count` records once. Some drivers finish compiling only
    /// then, which would count in the time of the first stream.
    pub fn warm_up_split(&mut self, count: usize) -> Result<()> {
        self.pieces(count)?.map_or(Ok(()), |Pieces { counts, records, columns }| {
            memory::poison(&records)?;
            Ok(self.enqueue_split(&records, &columns, counts.full)?.wait_for()?)
        })
    }

    /// Does for joining what [`warm_up_split`](Self::warm_up_split) does for splitting.
    pub fn warm_up_join(&mut self, count: usize) -> Result<()> {
        self.pieces(count)?.map_or(Ok(()), |Pieces { counts, records, columns }| {
            memory::poison(&columns)?;
            Ok(self.enqueue_join(&columns, &records, counts.full)?.wait_for()?)
        })
    }

    /// Cuts `count` records into pieces, and makes the device's buffers for one piece. Returns
    /// `None` if there are no records.
    fn pieces(&self, count: usize) -> Result<Option<Pieces>> {
        if count == 0 {
            return Ok(None);
        }
        let wanted =
            (self.record.fields().len() * COLUMN_BYTES).clamp(PIECE_BYTES, MAX_PIECE_BYTES);
        let bytes = wanted.min(self.limits.buffer_bytes / 2);
        let full = (bytes / self.record.bytes()).clamp(1, count);
        let records = memory::buffer(&self.queue, full * self.record.bytes())?;
        let columns = memory::buffer(&self.queue, self.columns_len(full))?;
        Ok(Some(Pieces { counts: Counts { all: count, full }, records, columns }))
    }
}

/// The number of records in each piece, and the device's buffers for one piece.
struct Pieces {
    counts: Counts,
    records: Buffer<u8>,
    columns: Buffer<u8>,
}

/// The number of records in `all`, and in a `full` piece. Only the last piece may have fewer.
#[derive(Clone, Copy)]
struct Counts {
    all: usize,
    full: usize,
}

impl Counts {
    fn pieces(self) -> usize {
        self.all.div_ceil(self.full)
    }

    fn of(self, piece: usize) -> usize {
        self.full.min(self.all - piece * self.full)
    }

    fn name(self, piece: usize) -> String {
        format!("the piece from record {}", piece * self.full)
    }
}
