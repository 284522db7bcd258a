//! Cells as the fields of a line.

use quern_core::{Error, Result, excerpt};

use super::{Dialect, TEXT_NULL};
use crate::row::{CellWriter, Level};

pub struct Line<'a> {
    out: &'a mut Vec<u8>,
    dialect: Dialect,
    has_cell: bool,
}

impl<'a> Line<'a> {
    #[inline]
    pub fn new(out: &'a mut Vec<u8>, dialect: Dialect) -> Self {
        Self { out, dialect, has_cell: false }
    }

    #[inline]
    fn bare(&mut self, text: &str) -> Result {
        if std::mem::replace(&mut self.has_cell, true) {
            self.out.push(self.dialect.delimiter);
        }
        self.out.extend_from_slice(text.as_bytes());
        Ok(())
    }

    fn quoted(&mut self, text: &str) -> Result {
        if !self.dialect.has_quotes {
            return Err(Error::record(format!(
                "plain text cannot hold {} as one field; write a .csv, .tsv or .jsonl file, or add `?format=tsv`",
                excerpt(&text)
            )));
        }
        self.bare("\"")?;
        for piece in text.split_inclusive('"') {
            self.out.extend_from_slice(piece.as_bytes());
            self.out.extend(piece.ends_with('"').then_some(b'"'));
        }
        self.out.push(b'"');
        Ok(())
    }
}

impl CellWriter for Line<'_> {
    fn null(&mut self) -> Result {
        self.bare(if self.dialect.has_quotes { "" } else { TEXT_NULL })
    }

    fn bool(&mut self, flag: bool) -> Result {
        self.bare(if flag { "true" } else { "false" })
    }

    #[inline]
    fn signed(&mut self, number: i64, _: u8) -> Result {
        self.bare(itoa::Buffer::new().format(number))
    }

    #[inline]
    fn unsigned(&mut self, number: u64, _: u8) -> Result {
        self.bare(itoa::Buffer::new().format(number))
    }

    fn digits(&mut self, digits: &str) -> Result {
        self.bare(digits)
    }

    #[inline]
    fn f32(&mut self, number: f32) -> Result {
        self.bare(zmij::Buffer::new().format(number))
    }

    #[inline]
    fn f64(&mut self, number: f64) -> Result {
        self.bare(zmij::Buffer::new().format(number))
    }

    #[inline]
    fn text(&mut self, text: &str, level: Level) -> Result {
        let Dialect { delimiter, has_quotes, .. } = self.dialect;
        let (special, is_ambiguous) = match level {
            _ if has_quotes => ([delimiter, b'"'], text.is_empty() || text.starts_with(' ')),
            // A line has no columns, so it may hold the delimiter.
            Level::Record => ([b'\n'; 2], false),
            level => ([delimiter; 2], level == Level::Optional && text == TEXT_NULL),
        };
        if is_ambiguous || quern_core::scan::contains(text.as_bytes(), [b'\n', b'\r', special[0], special[1]])
        {
            return self.quoted(text);
        }
        self.bare(text)
    }

    fn json(&mut self, json: &str, level: Level) -> Result {
        self.text(json, level)
    }

    fn bytes(&mut self, _: &[u8]) -> Result<bool> {
        Ok(false)
    }
}
