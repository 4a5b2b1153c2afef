//! Splitting and joining records that lie in host memory.
//!
//! Such calls need no threads and no staging buffers, unlike streams. The columns of each piece
//! are copied straight out of the device's buffer, or into it, while the host has it mapped.

use sdk_common::{Error, Result, memory};

use super::pieces::Pieces;
use crate::Splitter;
use crate::launch::zeroed;

impl Splitter {
    /// Each field's column of `records`, from host memory to host memory.
    ///
    /// # Errors
    ///
    /// If a length does not match the shape, or an OpenCL call fails.
    pub fn split(&mut self, records: &[u8]) -> Result<Vec<Vec<u8>>> {
        let (len, bytes) = (records.len(), self.record.bytes());
        if !len.is_multiple_of(bytes) {
            return Err(Error::Input(format!("{len} bytes are not whole records of {bytes}")));
        }
        let (count, fields) = (len / bytes, self.record.fields().iter());
        let mut columns: Vec<_> =
            fields.map(|field| Vec::with_capacity(count * field.len())).collect();
        let Some(pieces) = self.kept_pieces(count)? else {
            return Ok(columns);
        };
        for piece in records.chunks(pieces.records.len()) {
            let count = piece.len() / bytes;
            memory::write(&pieces.records, piece)?;
            self.enqueue_split(&pieces.records, &pieces.columns, count)?.wait_for()?;
            // SAFETY: this is the only mapping, and no command uses the buffer until it has ended.
            let mut mapped = unsafe { pieces.columns.map().read().enq()? };
            for (column, place) in columns.iter_mut().zip(self.columns(count)) {
                column.extend_from_slice(&mapped[place]);
            }
            mapped.unmap().enq()?;
        }
        self.kept = Some(pieces);
        Ok(columns)
    }

    /// The records that `columns` make, from host memory to host memory.
    ///
    /// # Errors
    ///
    /// If a length does not match the shape, or an OpenCL call fails.
    pub fn join(&mut self, columns: &[impl AsRef<[u8]>]) -> Result<Vec<u8>> {
        let mut columns: Vec<&[u8]> = columns.iter().map(AsRef::as_ref).collect();
        let (fields, bytes) = (self.record.fields(), self.record.bytes());
        let count = columns.first().map_or(0, |first| first.len() / fields[0].len());
        let lengths = columns.iter().map(|column| column.len());
        if !lengths.eq(fields.iter().map(|field| count * field.len())) {
            return Err(Error::Input("give a column for each field, all of as many values".into()));
        }
        let mut records = zeroed(count * bytes)?;
        let Some(pieces) = self.kept_pieces(count)? else {
            return Ok(records);
        };
        for piece in records.chunks_mut(pieces.records.len()) {
            let count = piece.len() / bytes;
            // SAFETY: this is the only mapping, and no command uses the buffer until it has ended.
            let mut mapped = unsafe { pieces.columns.map().write_invalidate().enq()? };
            for (column, place) in columns.iter_mut().zip(self.columns(count)) {
                let (taken, rest) = column.split_at(place.len());
                mapped[place].copy_from_slice(taken);
                *column = rest;
            }
            mapped.unmap().enq()?;
            self.enqueue_join(&pieces.columns, &pieces.records, count)?.wait_for()?;
            memory::read(&pieces.records, piece)?;
        }
        self.kept = Some(pieces);
        Ok(records)
    }

    /// The pieces for `count` records. The last call's buffers are reused if it had the same count.
    fn kept_pieces(&mut self, count: usize) -> Result<Option<Pieces>> {
        match self.kept.take() {
            Some(pieces) if pieces.counts.all == count => Ok(Some(pieces)),
            _ => self.pieces(count),
        }
    }
}
