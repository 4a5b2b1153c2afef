//! Splitting and joining records that lie in host memory.

use engine_common::transfer::{Side, zeroed};
use sdk_common::{Error, Result};

use super::kernels::Way;
use crate::Splitter;

impl Splitter {
    /// Each field's column of `records`, from host memory to new vectors.
    ///
    /// # Errors
    ///
    /// If a length does not match the shape, or an OpenCL call fails.
    pub fn split(&mut self, records: &[u8]) -> Result<Vec<Vec<u8>>> {
        let (count, fields) = (records.len() / self.record.bytes(), self.record.fields().iter());
        let mut columns =
            fields.map(|field| zeroed(count * field.len())).collect::<Result<Vec<_>>>()?;
        self.split_into(records, &mut columns).map(|()| columns)
    }

    /// Fills `columns`, one for each field, from `records`. With large data that is several times as fast as
    /// [`split`](Self::split), whose new vectors cause page faults.
    ///
    /// # Errors
    ///
    /// If a length does not match the shape, or an OpenCL call fails.
    pub fn split_into(&mut self, records: &[u8], columns: &mut [impl AsMut<[u8]>]) -> Result<()> {
        let mut columns = Vec::from_iter(columns.iter_mut().map(AsMut::as_mut));
        let full = self.piece_for(records, columns.iter().map(|column| column.len()))?;
        let Self { record, kernels, link, .. } = self;
        link.trip(|trip| {
            for piece in records.chunks(full * record.bytes()) {
                let (count, room) =
                    (piece.len() / record.bytes(), kernels.room(piece.len() / record.bytes()));
                let places = record.columns(count, room).into_iter().zip(&mut columns);
                let parts = places.filter_map(|(place, rest)| {
                    Some((place.start, rest.split_off_mut(..place.len())?))
                });
                let side = Side { len: room * record.field_bytes(), parts: parts.collect() };
                // SAFETY: both sides hold `count` records. The kernel runs on the given queue, only reads its
                // input, and keeps no clone.
                unsafe {
                    trip.send(piece, side, |queue, from, to| {
                        Ok(vec![kernels.launch(Way::Split, queue, [from, to], count)?])
                    })?
                };
            }
            Ok(())
        })
    }

    /// The records that `columns` make, from host memory to a new vector.
    ///
    /// # Errors
    ///
    /// If a length does not match the shape, or an OpenCL call fails.
    pub fn join(&mut self, columns: &[impl AsRef<[u8]>]) -> Result<Vec<u8>> {
        let count =
            columns.first().map_or(0, |first| first.as_ref().len() / self.record.fields()[0].len());
        let mut records = zeroed(count * self.record.bytes())?;
        self.join_into(columns, &mut records).map(|()| records)
    }

    /// Fills `records` from `columns`, one for each field, with zeros as padding.
    ///
    /// # Errors
    ///
    /// If a length does not match the shape, or an OpenCL call fails.
    pub fn join_into(&mut self, columns: &[impl AsRef<[u8]>], records: &mut [u8]) -> Result<()> {
        let mut columns = Vec::from_iter(columns.iter().map(AsRef::as_ref));
        let full = self.piece_for(records, columns.iter().map(|column| column.len()))?;
        let Self { record, kernels, link, .. } = self;
        link.trip(|trip| {
            for piece in records.chunks_mut(full * record.bytes()) {
                let (count, room) =
                    (piece.len() / record.bytes(), kernels.room(piece.len() / record.bytes()));
                let places = record.columns(count, room).into_iter().zip(&mut columns);
                let parts = places.filter_map(|(place, rest)| {
                    Some((place.start, rest.split_off(..place.len())?))
                });
                let side = Side { len: room * record.field_bytes(), parts: parts.collect() };
                // SAFETY: both sides hold `count` records. The kernel runs on the given queue, only reads its
                // input, and keeps no clone.
                unsafe {
                    trip.send(side, piece, |queue, from, to| {
                        Ok(vec![kernels.launch(Way::Join, queue, [from, to], count)?])
                    })?
                };
            }
            Ok(())
        })
    }

    /// The records in each piece of `records`, once their length is seen to match the columns' `lengths`.
    fn piece_for(&self, records: &[u8], lengths: impl Iterator<Item = usize>) -> Result<usize> {
        let (len, bytes) = (records.len(), self.record.bytes());
        if !len.is_multiple_of(bytes) {
            return Err(Error::Input(format!("{len} bytes are not whole records of {bytes}")));
        }
        if !lengths.eq(self.record.fields().iter().map(|field| len / bytes * field.len())) {
            return Err(Error::Input("give a column for each field, all of as many values".into()));
        }
        Ok(self.records_in_piece(len / bytes))
    }
}
