//! Splitting and joining any number of records, a piece at a time, in constant memory.

use std::io::{self, Read, Write};

use sdk_common::{Error, Result, memory, verify};

use super::pieces::Pieces;
use crate::pipeline;
use crate::{Splitter, reference};

impl Splitter {
    /// Splits `count` records from `input`. `append` gets a field's number and its next values.
    /// With `verify`, each piece is compared with the host's result before it is handed on.
    ///
    /// # Errors
    ///
    /// If reading, writing or an OpenCL call fails, or a checked piece is wrong.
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
    ///
    /// # Errors
    ///
    /// If reading, writing or an OpenCL call fails, or a checked piece is wrong.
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
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    pub fn warm_up_split(&mut self, count: usize) -> Result<()> {
        self.pieces(count)?.map_or(Ok(()), |Pieces { counts, records, columns }| {
            memory::poison(&records)?;
            Ok(self.enqueue_split(&records, &columns, counts.full)?.wait_for()?)
        })
    }

    /// Does for joining what [`warm_up_split`](Self::warm_up_split) does for splitting.
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    pub fn warm_up_join(&mut self, count: usize) -> Result<()> {
        self.pieces(count)?.map_or(Ok(()), |Pieces { counts, records, columns }| {
            memory::poison(&columns)?;
            Ok(self.enqueue_join(&columns, &records, counts.full)?.wait_for()?)
        })
    }
}
