//! Splitting and joining any number of records, a piece at a time, in constant memory.

use std::io::{self, Read, Write};

use engine_common::transfer::Link;
use sdk_common::{Error, Result, memory, verify};

use super::kernels::{Kernels, Way};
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
        let (full, Self { record, kernels, link, stream, queue, .. }) =
            (self.records_in_piece(count), self);
        let (room, of) = (kernels.room(full), |piece: usize| full.min(count - piece * full));
        let read = |piece, bytes: &mut [u8]| {
            let bytes = &mut bytes[..of(piece) * record.bytes()];
            input.read_exact(bytes).map(|()| Some(piece)).map_err(Error::io("read the records"))
        };
        // A short last piece is launched as a full one, so that its columns start at the same
        // offsets as those of the other pieces.
        let work = |&mut piece: &mut usize, input: &[u8], output: &mut [u8]| {
            run_piece(link, kernels, (Way::Split, full), input, output, verify)?;
            let expected = if verify { reference::split(record, input) } else { Vec::new() };
            let mut columns = record.columns(full, room).into_iter().zip(expected);
            columns.try_for_each(|(place, column)| {
                verify::exact(&output[place], &column).require(name(piece * full))
            })
        };
        let write = |piece, bytes: &[u8]| {
            let mut places = record.columns(of(piece), room).into_iter().enumerate();
            let written = places.try_for_each(|(field, place)| append(field, &bytes[place]));
            written.map_err(Error::io("write the columns"))
        };
        let bytes = [full * record.bytes(), room * record.field_bytes()];
        stream.run(queue, bytes, count.div_ceil(full), read, work, write)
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
        let (full, Self { record, kernels, link, stream, queue, .. }) =
            (self.records_in_piece(count), self);
        let (room, of) = (kernels.room(full), |piece: usize| full.min(count - piece * full));
        let read = |piece, bytes: &mut [u8]| {
            let mut places = record.columns(of(piece), room).into_iter().enumerate();
            let taken = places.try_for_each(|(field, place)| take(field, &mut bytes[place]));
            taken.map(|()| Some(piece)).map_err(Error::io("read the columns"))
        };
        let work = |&mut piece: &mut usize, input: &[u8], output: &mut [u8]| {
            run_piece(link, kernels, (Way::Join, full), input, output, verify)?;
            let columns =
                Vec::from_iter(record.columns(full, room).into_iter().map(|place| &input[place]));
            let check = verify.then(|| verify::exact(output, &reference::join(record, &columns)));
            check.unwrap_or_default().require(name(piece * full))
        };
        let write = |piece, bytes: &[u8]| {
            output
                .write_all(&bytes[..of(piece) * record.bytes()])
                .map_err(Error::io("write the records"))
        };
        let bytes = [room * record.field_bytes(), full * record.bytes()];
        stream.run(queue, bytes, count.div_ceil(full), read, work, write)?;
        output.flush().map_err(Error::io("write the records"))
    }

    /// Launches the kernel that splits `count` records once. Some drivers finish compiling only
    /// then, which would count in the time of the first stream.
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    pub fn warm_up_split(&mut self, count: usize) -> Result<()> {
        self.warm_up(Way::Split, count)
    }

    /// Does for joining what [`warm_up_split`](Self::warm_up_split) does for splitting.
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    pub fn warm_up_join(&mut self, count: usize) -> Result<()> {
        self.warm_up(Way::Join, count)
    }

    /// A driver may compile a kernel again for a larger launch, so this one has a whole piece's size.
    fn warm_up(&self, way: Way, count: usize) -> Result<()> {
        let count = self.records_in_piece(count);
        let [records, columns] = [count * self.record.bytes(), self.columns_len(count)]
            .map(|len| memory::buffer(&self.queue, len));
        let buffers =
            if way == Way::Split { [&records?, &columns?] } else { [&columns?, &records?] };
        memory::poison(buffers[0])?;
        // SAFETY: the buffers have been made for `count` records.
        Ok(unsafe { self.kernels.launch(way, &self.queue, buffers, count)? }.wait_for()?)
    }
}

/// Takes one whole piece of `count` records through the device. With `poison`, an earlier piece's
/// results are overwritten first, so that they cannot be mistaken for this one's.
fn run_piece(
    link: &mut Link<u8, u8>,
    kernels: &Kernels,
    (way, count): (Way, usize),
    input: &[u8],
    output: &mut [u8],
    poison: bool,
) -> Result<()> {
    // SAFETY: the slices are a stream's buffers for `count` records. The kernel runs on the given queue, only
    // reads its input, and keeps no clone.
    link.trip(|trip| unsafe {
        trip.send(input, output, |queue, from, to| {
            poison.then(|| memory::poison(to)).transpose()?;
            Ok(vec![kernels.launch(way, queue, [from, to], count)?])
        })
    })
}

fn name(first_record: usize) -> String {
    format!("the piece from record {first_record}")
}
