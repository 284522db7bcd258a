//! When the cells of a value were written and when they expire, on their way from one table to another.

use quern_table::Misfit;

use crate::codec::Reader;

#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    pub micros: i64,
    /// The seconds that are left, or 0 for ever.
    pub ttl: i32,
}

const STAMP_BYTES: usize = 12;
/// For a field of a user type that has no value.
const NO_CELL: i64 = i64::MIN;

/// Appends the stamps of a value from its `WRITETIME` and `TTL`, which are lists if it has many cells.
pub fn pack(times: &[u8], ttls: Option<&[u8]>, is_multi_cell: bool, out: &mut Vec<u8>) -> Result<(), Misfit> {
    let mut push = |time: Option<&[u8]>, ttl: Option<&[u8]>| {
        out.extend(time.and_then(|it| it.try_into().ok()).unwrap_or(NO_CELL.to_be_bytes()));
        out.extend(ttl.and_then(|it| it.try_into().ok()).unwrap_or([0; 4]));
    };
    if !is_multi_cell {
        push(Some(times), ttls);
        return Ok(());
    }
    let (mut times, mut ttls) = (Reader(times), ttls.map(Reader));
    ttls.as_mut().map(Reader::count).transpose()?;
    for _ in 0..times.count()? {
        push(times.value()?, ttls.as_mut().map(Reader::value).transpose()?.flatten());
    }
    Ok(())
}

/// One for each element or field.
pub fn unpack(bytes: &[u8]) -> impl Iterator<Item = Option<Stamp>> {
    bytes.as_chunks::<STAMP_BYTES>().0.iter().map(|stamp| {
        let (micros, ttl) =
            (i64::from_be_bytes(*stamp.first_chunk()?), i32::from_be_bytes(*stamp.last_chunk()?));
        (micros != NO_CELL).then_some(Stamp { micros, ttl })
    })
}
