//! Splits records into fields.

use quern_core::{Error, Result, scan};

use super::Dialect;
use super::cell::{Cell, Marking};
use crate::lines::past_line_end;

/// The rows of a block.
pub struct Rows<'a> {
    text: &'a str,
    dialect: Dialect,
    /// The offsets of the delimiters, line ends and quotes that are still ahead, and of the end.
    marks: &'a [u32],
    offset: usize,
    /// The ends of the fields of a row with quotes, in which not every mark is one.
    quoted_ends: Vec<u32>,
}

/// One row. A field costs nothing until it is asked for.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    text: &'a str,
    start: usize,
    ends: &'a [u32],
    /// Of each field without quotes.
    pub marking: Marking,
    has_quotes: bool,
    is_padded: bool,
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, dialect: Dialect, positions: &'a mut Vec<u32>) -> Self {
        let quote = if dialect.has_quotes { b'"' } else { b'\n' };
        scan::positions(text.as_bytes(), [dialect.delimiter, b'\n', b'\r', quote], positions);
        positions.push(text.len() as u32);
        Self { text, dialect, marks: positions, offset: 0, quoted_ends: Vec::new() }
    }

    /// Where the next row starts.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset.min(self.text.len())
    }

    #[inline(always)]
    pub fn next_row(&mut self) -> Result<Option<Fields<'_>>> {
        let (text, start, marks) = (self.text, self.offset, self.marks);
        let byte_at = |mark: u32| text.as_bytes().get(mark as usize).copied();
        let delimiter = Some(self.dialect.delimiter);
        let last = marks.iter().position(|&mark| byte_at(mark) != delimiter);
        let Some(mut last) = last.filter(|_| start < text.len()) else { return Ok(None) };
        let has_quotes = byte_at(marks[last]) == Some(b'"');
        if has_quotes {
            last = self.split_with_quotes()?;
        }
        self.offset = past_line_end(text.as_bytes(), marks[last] as usize);
        self.marks = &marks[last + self.offset - marks[last] as usize..];
        let ends = if has_quotes { &self.quoted_ends } else { &marks[..=last] };
        let marking = if self.dialect.has_quotes { Marking::Bare } else { Marking::Text };
        Ok(Some(Fields { text, start, ends, marking, has_quotes, is_padded: self.dialect.is_padded }))
    }

    /// Fills `quoted_ends` for the next row, and returns the index of the mark that ends it.
    fn split_with_quotes(&mut self) -> Result<usize> {
        let (bytes, marks) = (self.text.as_bytes(), self.marks);
        let from = |index: usize| &bytes[marks[index] as usize..];
        let (mut start, mut index) = (self.offset, 0);
        self.quoted_ends.clear();
        loop {
            if bytes.get(start) == Some(&b'"') {
                index += 1;
                loop {
                    index += match from(index) {
                        [] => return Err(self.bad_quotes("opens a quote that never closes")),
                        [b'"', b'"', ..] => 2,
                        [b'"', ..] => break,
                        _ => 1,
                    };
                }
                let after = &bytes[marks[index] as usize + 1..marks[index + 1] as usize];
                index += 1;
                if from(index).starts_with(b"\"") || after.iter().any(|&byte| byte != b' ') {
                    return Err(self.bad_quotes("goes on after its closing quote"));
                }
            }
            while from(index).starts_with(b"\"") {
                index += 1;
            }
            self.quoted_ends.push(marks[index]);
            if from(index).first() != Some(&self.dialect.delimiter) {
                return Ok(index);
            }
            let has_padding = self.dialect.is_padded && from(index).get(1) == Some(&b' ');
            (start, index) = (marks[index] as usize + 1 + usize::from(has_padding), index + 1);
        }
    }

    #[cold]
    fn bad_quotes(&self, problem: &str) -> Error {
        Error::record(format!(
            "field {} {problem}; a quote inside quotes must be doubled. If quotes mean nothing in this file, \
             add `?format=text&delimiter={}`",
            self.quoted_ends.len() + 1,
            self.dialect.delimiter_name()
        ))
    }
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether the row is nothing but delimiters.
    #[inline]
    pub fn is_bare(&self) -> bool {
        match self.ends.last() {
            _ if self.is_padded => !self.has_quotes && self.is_empty_from(0),
            last => last.is_none_or(|&end| end as usize + 1 == self.start + self.len()),
        }
    }

    pub fn is_empty_from(&self, first: usize) -> bool {
        self.iter().skip(first).all(|cell| cell.raw.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = Cell<'a>> {
        (0..).map_while(|index| self.get(index))
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Cell<'a>> {
        let end = *self.ends.get(index)? as usize;
        let start = if index == 0 { self.start } else { self.ends[index - 1] as usize + 1 };
        let raw = self.text.get(start..end)?;
        Some(if self.has_quotes | self.is_padded {
            self.unwrap(raw, index)
        } else {
            Cell { raw, marking: self.marking }
        })
    }

    fn unwrap(&self, raw: &'a str, index: usize) -> Cell<'a> {
        let raw = raw.strip_prefix(' ').filter(|_| self.is_padded && index > 0).unwrap_or(raw);
        let quoted = raw.strip_prefix('"').filter(|_| self.has_quotes);
        match quoted.and_then(|rest| rest.trim_ascii_end().strip_suffix('"')) {
            Some(raw) if scan::contains(raw.as_bytes(), [b'"']) => Cell { raw, marking: Marking::Escaped },
            Some(raw) => Cell { raw, marking: Marking::Quoted },
            None => Cell { raw, marking: self.marking },
        }
    }
}
