//! A pair as bytes: the lengths of key and value, then the key, then the value.
//!
//! The lengths are one byte each. If either is too large for that, both bytes are [`WIDE`] and
//! two little-endian `u32` follow.

use std::ops::Range;

use quern_core::{Error, Result};

const WIDE: u8 = u8::MAX;
const NARROW_HEADER: usize = 2;
const WIDE_HEADER: usize = 10;

/// Where a record's key and value lie in its block. The value ends the record.
#[derive(Clone, Default)]
pub struct Span {
    pub key: Range<usize>,
    pub end: usize,
}

impl Span {
    /// The record that starts at `at`, or `None` if there is no whole record there.
    #[inline(always)]
    pub fn at(block: &[u8], at: usize) -> Option<Self> {
        let (start, key_len, value_len) = match *block.get(at..)? {
            [key_len, value_len, ..] if key_len != WIDE => {
                (at + NARROW_HEADER, key_len.into(), value_len.into())
            }
            [_, _, a, b, c, d, e, f, g, h, ..] => (
                at + WIDE_HEADER,
                u32::from_le_bytes([a, b, c, d]) as usize,
                u32::from_le_bytes([e, f, g, h]) as usize,
            ),
            _ => return None,
        };
        let span = Self { key: start..start + key_len, end: start + key_len + value_len };
        (span.end <= block.len()).then_some(span)
    }

    #[inline(always)]
    pub fn value(&self) -> Range<usize> {
        self.key.end..self.end
    }
}

/// Appends a record whose key is `prefix` and `key`, and whose value `write_value` appends.
#[inline(always)]
pub fn append(
    out: &mut Vec<u8>,
    prefix: &[u8],
    key: &[u8],
    write_value: impl FnOnce(&mut Vec<u8>) -> Result,
) -> Result {
    let start = out.len();
    out.extend_from_slice(&[0; NARROW_HEADER]);
    if !prefix.is_empty() {
        out.extend_from_slice(prefix);
    }
    out.extend_from_slice(key);
    let value_start = out.len();
    write_value(out)?;
    let (key_len, value_len) = (prefix.len() + key.len(), out.len() - value_start);
    if key_len.max(value_len) < usize::from(WIDE) {
        out[start..start + NARROW_HEADER].copy_from_slice(&[key_len as u8, value_len as u8]);
        return Ok(());
    }
    widen(out, start, key_len, value_len)
}

fn widen(out: &mut Vec<u8>, start: usize, key_len: usize, value_len: usize) -> Result {
    const MAX_PAIR_BYTES: usize = 2 << 30;
    if key_len + value_len > MAX_PAIR_BYTES {
        return Err(Error::record("a key and its value take over 2 GiB; emit the value in pieces"));
    }
    let lengths = [key_len, value_len].map(|len| (len as u32).to_le_bytes());
    out.splice(start..start + NARROW_HEADER, [WIDE, WIDE].into_iter().chain(lengths.into_iter().flatten()));
    Ok(())
}

/// The `write_value` for a value that is bytes already.
#[inline(always)]
pub fn copy(value: &[u8]) -> impl FnOnce(&mut Vec<u8>) -> Result {
    move |out| {
        out.extend_from_slice(value);
        Ok(())
    }
}
