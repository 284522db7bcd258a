//! Lines end in LF, CRLF or a lone CR, as in Hadoop. The last needs no end.

use quern_core::Result;
use quern_core::scan;

/// The offset after the line end that starts at `at`.
#[inline(always)]
pub fn past_line_end(text: &[u8], at: usize) -> usize {
    at + 1 + usize::from(text.get(at) == Some(&b'\r') && text.get(at + 1) == Some(&b'\n'))
}

/// The offset after the first line end at or after `from`.
pub fn next_line(text: &[u8], from: usize) -> Option<usize> {
    memchr::memchr2(b'\n', b'\r', text.get(from..)?).map(|at| past_line_end(text, from + at))
}

/// Whether the last line of `text` lacks its line end. Empty text does not tell.
pub fn is_open(text: &[u8]) -> Option<bool> {
    text.last().map(|last| !matches!(last, b'\r' | b'\n'))
}

/// The number of line ends in `text`.
pub fn count(text: &[u8]) -> u64 {
    let lone_returns = memchr::memchr_iter(b'\r', text).filter(|at| text.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', text).count() + lone_returns.count()) as u64
}

/// Calls `each` on every line of `text`, with `start` at the line's offset.
#[inline]
pub fn for_each(
    text: &str,
    ends: &mut Vec<u32>,
    start: &mut usize,
    mut each: impl FnMut(&str) -> Result,
) -> Result {
    scan::positions(text.as_bytes(), [b'\n', b'\r'], ends);
    let mut next = 0;
    for &end in ends.iter() {
        // The LF of a CRLF lies before the next line, and gives no range.
        if let Some(line) = text.get(next..end as usize) {
            *start = next;
            each(line)?;
            next = past_line_end(text.as_bytes(), end as usize);
        }
    }
    *start = next;
    text.get(next..).filter(|last| !last.is_empty()).map_or(Ok(()), each)
}
