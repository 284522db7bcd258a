//! Splits records into fields.

use quern_core::{Error, Result, scan};

use super::Dialect;
use super::cell::{Cell, Marking};
use crate::lines::past_line_end;

/// The rows of a block.
pub struct Rows<'a> {
    text: &'a str,
    dialect: Dialect,
    /// The offsets of the delimiters, line ends and quotes that are still ahead.
    marks: std::slice::Iter<'a, u32>,
    offset: usize,
    cells: Vec<Cell<'a>>,
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, dialect: Dialect, positions: &'a mut Vec<u32>) -> Self {
        let quote = if dialect.has_quotes { b'"' } else { b'\n' };
        scan::positions(text.as_bytes(), [dialect.delimiter, b'\n', b'\r', quote], positions);
        Self { text, dialect, marks: positions.iter(), offset: 0, cells: Vec::new() }
    }

    /// Where the next row starts.
    pub fn offset(&self) -> usize {
        self.offset.min(self.text.len())
    }

    #[inline]
    pub fn next_row(&mut self) -> Result<Option<&[Cell<'a>]>> {
        let (bytes, mut start) = (self.text.as_bytes(), self.offset);
        if start >= bytes.len() {
            return Ok(None);
        }
        let bare = if self.dialect.has_quotes { Marking::Bare } else { Marking::Text };
        self.cells.clear();
        loop {
            let mut end = self.next_mark();
            if bytes.get(end) == Some(&b'"') {
                end = self.field_with_quotes(start, end)?;
            } else {
                self.cells.push(Cell { raw: &self.text[start..end], marking: bare });
            }
            if bytes.get(end) != Some(&self.dialect.delimiter) {
                self.offset = past_line_end(bytes, end);
                if self.offset > end + 1 {
                    self.marks.next();
                }
                return Ok(Some(&self.cells));
            }
            start = end + 1 + usize::from(self.dialect.is_padded && bytes.get(end + 1) == Some(&b' '));
        }
    }

    #[inline(always)]
    fn next_mark(&mut self) -> usize {
        self.marks.next().map_or(self.text.len(), |&mark| mark as usize)
    }

    /// Adds the field at `start`, whose first quote is at `quote`, and returns its end.
    fn field_with_quotes(&mut self, start: usize, quote: usize) -> Result<usize> {
        let bytes = self.text.as_bytes();
        let mut mark = self.next_mark();
        if quote > start {
            while bytes.get(mark) == Some(&b'"') {
                mark = self.next_mark();
            }
            self.cells.push(Cell { raw: &self.text[start..mark], marking: Marking::Bare });
            return Ok(mark);
        }
        let mut marking = Marking::Quoted;
        loop {
            match bytes[mark..] {
                [] => return Err(self.bad_quotes("opens a quote that never closes")),
                [b'"', b'"', ..] => (marking, _) = (Marking::Escaped, self.marks.next()),
                [b'"', ..] => break,
                _ => {}
            }
            mark = self.next_mark();
        }
        let end = self.next_mark();
        if bytes.get(end) == Some(&b'"') || bytes[mark + 1..end].iter().any(|&byte| byte != b' ') {
            return Err(self.bad_quotes("goes on after its closing quote"));
        }
        self.cells.push(Cell { raw: &self.text[start + 1..mark], marking });
        Ok(end)
    }

    #[cold]
    fn bad_quotes(&self, problem: &str) -> Error {
        Error::record(format!(
            "field {} {problem}; a quote inside quotes must be doubled. If quotes mean nothing in this file, \
             add `?format=text&delimiter={}`",
            self.cells.len() + 1,
            self.dialect.delimiter_name()
        ))
    }
}
