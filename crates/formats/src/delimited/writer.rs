//! Writes rows under a header.

use quern_core::{Error, Result};
use serde::Serialize;

use super::line::Line;
use super::{Dialect, Table};
use crate::options::Format;
use crate::row::{Names, simplified, write_row};
use crate::{FileFormat, Preamble};

pub struct RowWriter {
    dialect: Dialect,
    has_header: bool,
    given_names: Option<Vec<String>>,
    names: Names,
}

impl RowWriter {
    pub fn new(format: &FileFormat) -> Self {
        let delimiter = format.options.delimiter.unwrap_or(format.usual_delimiter());
        let dialect = Dialect { delimiter, has_quotes: format.format != Format::Text, is_padded: false };
        let (has_header, given_names) = (format.has_header(), format.options.columns.clone());
        let names = Names { must_agree: has_header || given_names.is_some(), ..Names::default() };
        Self { dialect, has_header, given_names, names }
    }

    /// Appends `record`, without a line end.
    #[inline]
    pub fn write<T: Serialize + ?Sized>(&mut self, record: &T, out: &mut Vec<u8>) -> Result {
        let cells = write_row(record, Line::new(out, self.dialect), &mut self.names)?;
        let columns = self.given_names.as_ref().unwrap_or(&self.names.list).len();
        if cells != columns && self.names.must_agree {
            return Err(Error::record(format!(
                "a record has {cells} fields, but the output has {columns} columns"
            )));
        }
        Ok(())
    }

    /// The header as text, if there is one, and the names of the columns.
    pub fn preamble(&self) -> Result<Preamble> {
        let columns = self.given_names.clone().unwrap_or_else(|| self.names.filled_in());
        let mut bytes = Vec::new();
        if self.has_header && !columns.is_empty() {
            write_row(&columns, Line::new(&mut bytes, self.dialect), &mut Names::default())?;
            bytes.push(b'\n');
        }
        let fixed_fields = if self.names.must_agree { self.names.list.clone() } else { Vec::new() };
        Ok(Preamble { bytes, columns, fixed_fields })
    }

    /// Why rows with these `columns` cannot follow those of `table`, if they cannot.
    pub fn difference_from(&self, table: &Table, columns: &[String]) -> Option<String> {
        let ours: Vec<_> = columns.iter().map(|name| simplified(name)).collect();
        // A reader takes a first row of field names for a header, even where it expects none.
        let has_header =
            self.has_header || ours.len() > 1 && ours.iter().all(|name| table.first_row.contains(name));
        let theirs = if self.has_header { &table.simplified_names } else { &table.first_row };
        if table.dialect.delimiter != self.dialect.delimiter {
            Some(format!("its delimiter differs; add `?delimiter={}`", table.dialect.delimiter_name()))
        } else if has_header && !ours.is_empty() && ours != *theirs {
            Some(format!("its columns are {}, and the job's are {}", theirs.join(", "), columns.join(", ")))
        } else {
            None
        }
    }
}
