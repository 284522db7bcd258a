//! Which rows of a file are records, and what to say of one that does not fit its type.

use quern_core::{Error, Result, nearest};
use serde::de::DeserializeOwned;

use super::Table;
use super::cell::{Cell, Marking};
use super::rows::Fields;
use crate::Shape;
use crate::row::{self, Binding, Fault, Problem};

/// A whole line of text as one value, unless it is blank and the type has no use for that.
pub fn decode_line<T: DeserializeOwned>(line: &str) -> Result<Option<T>> {
    match T::deserialize(Cell { raw: line, marking: Marking::Text }) {
        Err(_) if line.trim().is_empty() => Ok(None),
        record => record.map(Some).map_err(Error::record),
    }
}

impl Table {
    /// Passes the record in `fields` to `push`, unless the row is an empty one. It is decoded over
    /// `last`, whose strings it reuses.
    #[inline(always)]
    pub fn decode<T: DeserializeOwned>(
        &self,
        mut fields: Fields<'_>,
        last: &mut Option<T>,
        push: impl FnOnce(&T) -> Result,
    ) -> Result {
        // Bare delimiters are how a record of nothing but NULLs is written, and how a spreadsheet
        // writes an empty row. The type tells which. Without quotes, they are empty strings.
        let is_blank = fields.is_bare() && (self.dialect.has_quotes || fields.len() == 1);
        let has_other_width = self.width.is_some_and(|width| fields.len() != width);
        if is_blank {
            let may_be_record = self.keeps_empty_rows.unwrap_or(self.shape != Shape::Ignored);
            if has_other_width || !self.dialect.has_quotes || !may_be_record {
                return Ok(());
            }
            fields.marking = Marking::Blank;
        } else if has_other_width && !self.fits_header(&fields) {
            let but = format!("the header has {}", self.names.len());
            return unless_only_spaces(&fields, self.wrong_count(fields.len(), &but));
        }
        let is_whole = |taken| match &self.binding {
            Binding::Selection(columns) => taken >= columns.len(),
            // A trailing delimiter makes an empty last field, which nobody meant.
            _ => taken >= fields.len() || fields.is_empty_from(taken),
        };
        match row::read_row(&fields, &self.binding, last) {
            Ok((record, taken)) if is_whole(taken) => push(record),
            _ if is_blank => Ok(()),
            Ok((_, taken)) => {
                let offered = self.binding.selection().map_or(fields.len(), <[_]>::len);
                unless_only_spaces(&fields, self.wrong_count(offered, &format!("the job reads {taken}")))
            }
            Err(problem) => unless_only_spaces(&fields, self.explain(&problem, fields.len())),
        }
    }

    fn fits_header(&self, fields: &Fields<'_>) -> bool {
        fields.len() >= self.names.len() && fields.is_empty_from(self.width.unwrap_or(0))
    }

    #[cold]
    fn wrong_count(&self, fields: usize, but: &str) -> Error {
        let advice = match self.shape {
            _ if self.has_header => "If N lines of title are above the header, add `?skip=N`",
            Shape::Scalar => "To read whole lines, add `?format=text`",
            _ => "If the delimiter is another, add `?delimiter=`",
        };
        let (plural, delimiter) = (if fields == 1 { "" } else { "s" }, self.dialect.delimiter_name());
        Error::record(format!(
            "the row has {fields} field{plural} (delimiter={delimiter}), but {but}. {advice}"
        ))
    }

    #[cold]
    fn explain(&self, problem: &Problem, fields: usize) -> Error {
        match *problem.0 {
            Fault::TooFewFields => self.wrong_count(fields, "the job reads more"),
            Fault::MissingColumn(name) => {
                let names: Vec<_> = self.names.iter().map(String::as_str).collect();
                Error::record(format!("{problem} in the header; {}", nearest(name, &names)))
            }
            Fault::Value { column: None, .. } => Error::record(problem),
            Fault::Value { column: Some(at), .. } => match self.names.get(at) {
                Some(name) => Error::record(format!("column `{name}`: {problem}")),
                None => Error::record(format!(
                    "column {}: {problem}. If the file has a header, add `?header=true`",
                    at + 1
                )),
            },
        }
    }
}

/// A line of spaces is a value where it can be one, and otherwise an empty row.
#[cold]
fn unless_only_spaces(fields: &Fields<'_>, error: Error) -> Result {
    let is_space = |cell: Cell<'_>| cell.marking == fields.marking && cell.raw.trim().is_empty();
    if fields.iter().all(is_space) { Ok(()) } else { Err(error) }
}

impl<'a> row::Cells for Fields<'a> {
    type Cell = Cell<'a>;

    #[inline]
    fn count(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn cell(&self, column: usize) -> Option<Cell<'a>> {
        self.get(column)
    }
}
