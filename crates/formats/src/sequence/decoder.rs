//! Decompresses a batch and pushes its records. Threads do this side by side.

use std::borrow::Borrow;

use quern_core::panic::catch;
use quern_core::store::Push;
use quern_core::{Error, Result};
use serde::Deserialize;

use super::cursor::Cursor;
use super::de::Pair;
use super::entry::Entry;
use super::reader::{Batch, Origin, damaged, too_long};
use crate::Record;
use crate::compression::{Compression, Decompressor};

/// One thread's buffers.
#[derive(Default)]
pub struct SequenceDecoder {
    unpacker: Unpacker,
    line: String,
}

#[derive(Default)]
struct Unpacker {
    decompressor: Decompressor,
    columns: [Vec<u8>; 4],
}

impl SequenceDecoder {
    /// Pushes the records of `batch`, which is in `buffer`, and returns how many there were.
    pub fn decode<T: Record + ?Sized>(
        &mut self,
        batch: &Batch,
        buffer: &[u8],
        out: &mut dyn Push<T>,
    ) -> Result<u64> {
        let (classes, line) = (&batch.origin.header.classes, &mut self.line);
        let (mut records, mut last) = (0, None::<T::Owned>);
        let reads_lines = T::from_line("").is_some();
        let push = |key: &[u8], value: &[u8]| {
            let pair = Pair::read(classes, key, value, line)?;
            let record = match &mut last {
                _ if reads_lines => T::from_line(pair.into_line().map_err(Error::record)?),
                Some(record) => {
                    T::Owned::deserialize_in_place(pair, record).map_err(Error::record)?;
                    Some((*record).borrow())
                }
                none => Some((*none.insert(T::Owned::deserialize(pair).map_err(Error::record)?)).borrow()),
            };
            record.map_or(Ok(()), |record| out.push(record)).map(|()| records += 1)
        };
        let outcome = catch(|| self.unpacker.for_each(&batch.origin, &buffer[..batch.len], push));
        outcome.map(|()| records).map_err(|error| error.at(|| batch.place(records)))
    }
}

impl Unpacker {
    /// Calls `each` with the plain key and value of every record in `entries`.
    #[inline]
    fn for_each(
        &mut self,
        origin: &Origin,
        entries: &[u8],
        mut each: impl FnMut(&[u8], &[u8]) -> Result,
    ) -> Result {
        let (mut entries, header) = (Cursor(entries), &origin.header);
        // The reader has cut the batch after a whole entry, so only its end does not parse.
        while let Ok(entry) = Entry::parse(&mut entries, header) {
            match entry {
                Entry::Sync => {}
                Entry::Record { key, mut value } => {
                    if header.compression != Compression::None {
                        let (buffer, limit) = (&mut self.columns[0], origin.entry_limit());
                        value = unpack(&mut self.decompressor, origin, value, buffer, limit)?;
                    }
                    each(key, value)?;
                }
                Entry::Block { records, columns } => {
                    let [mut key_lengths, mut keys, mut value_lengths, mut values] =
                        self.unpack_block(origin, columns)?.map(Cursor);
                    for _ in 0..records {
                        each(next(&mut key_lengths, &mut keys)?, next(&mut value_lengths, &mut values)?)?;
                    }
                    if [key_lengths, keys, value_lengths, values].iter().any(|rest| !rest.0.is_empty()) {
                        return Err(damaged("a block holds more than its records"));
                    }
                }
            }
        }
        Ok(())
    }

    fn unpack_block<'a>(&'a mut self, origin: &Origin, mut columns: [&'a [u8]; 4]) -> Result<[&'a [u8]; 4]> {
        let mut room = origin.entry_limit();
        for (column, buffer) in columns.iter_mut().zip(&mut self.columns) {
            *column = unpack(&mut self.decompressor, origin, column, buffer, room)?;
            room -= column.len();
        }
        Ok(columns)
    }
}

fn unpack<'a>(
    decompressor: &mut Decompressor,
    origin: &Origin,
    stored: &'a [u8],
    buffer: &'a mut Vec<u8>,
    limit: usize,
) -> Result<&'a [u8]> {
    let plain = decompressor.decompress(origin.header.compression, stored, buffer, limit);
    plain.map_err(damaged)?.ok_or_else(|| too_long(&origin.input))
}

#[inline(always)]
fn next<'a>(lengths: &mut Cursor<'_>, column: &mut Cursor<'a>) -> Result<&'a [u8]> {
    let bytes = lengths.vint_length().and_then(|len| column.bytes(len));
    bytes.map_err(|_| damaged("a block holds less than its records"))
}
