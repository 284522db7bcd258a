//! Writes rows under a header.

use quern_core::{Error, Result};
use serde::Serialize;

use super::ser::write_row;
use super::table::simplified;
use super::{Dialect, Table};
use crate::FileFormat;
use crate::options::Format;

pub struct RowWriter {
    dialect: Dialect,
    has_header: bool,
    given_names: Option<Vec<String>>,
    /// From the first row. Empty for a member of a tuple.
    names: Option<Vec<String>>,
}

impl RowWriter {
    pub fn new(format: &FileFormat) -> Self {
        let delimiter = format.options.delimiter.unwrap_or(format.usual_delimiter());
        let dialect = Dialect { delimiter, has_quotes: format.format != Format::Text, is_padded: false };
        Self {
            dialect,
            has_header: format.has_header(),
            given_names: format.options.columns.clone(),
            names: None,
        }
    }

    /// Appends `record`, without a line end.
    #[inline]
    pub fn write<T: Serialize + ?Sized>(&mut self, record: &T, out: &mut Vec<u8>) -> Result {
        let is_first = self.names.is_none();
        let names = self.names.get_or_insert_default();
        let cells = write_row(record, out, self.dialect, names, is_first)?;
        if is_first {
            names.resize(cells, String::new());
        }
        let columns = self.given_names.as_ref().unwrap_or(names).len();
        if cells != columns && (self.has_header || self.given_names.is_some()) {
            return Err(Error::record(format!(
                "a record has {cells} fields, but the output has {columns} columns"
            )));
        }
        Ok(())
    }

    /// Appends the header line, if there is one, and returns its names.
    pub fn write_header(&self, out: &mut Vec<u8>) -> Result<Vec<String>> {
        let names = self.given_names.clone().or_else(|| self.names.as_deref().map(fill_in_names));
        let Some(names) = names.filter(|_| self.has_header) else { return Ok(Vec::new()) };
        Self { names: None, given_names: None, ..*self }.write(&names, out)?;
        out.push(b'\n');
        Ok(names)
    }

    /// Why rows under the header `names` cannot follow those of `table`, if they cannot.
    pub fn difference_from(&self, table: &Table, names: &[String]) -> Option<String> {
        let has_same_names =
            names.iter().map(|name| simplified(name)).eq(table.simplified_names.iter().cloned());
        if self.dialect.has_quotes && table.dialect.delimiter != self.dialect.delimiter {
            Some(format!("its delimiter differs; add `?delimiter={}`", table.dialect.delimiter_name()))
        } else if !names.is_empty() && !has_same_names {
            Some(format!(
                "its columns are {}, and the job's are {}",
                table.names.join(", "),
                names.join(", ")
            ))
        } else {
            None
        }
    }
}

/// Members of a tuple are `key` and `value` where they can be, and otherwise numbered.
fn fill_in_names(names: &[String]) -> Vec<String> {
    let unnamed = names.iter().filter(|name| name.is_empty()).count();
    let name = |(at, name): (usize, &String)| {
        let role = if at + 1 == names.len() { "value" } else { "key" };
        let has_role = (at == 0 || at + 1 == names.len()) && (unnamed == 1 || names.len() == 2);
        match name.as_str() {
            "" if has_role && !names.iter().any(|other| other == role) => role.to_owned(),
            "" => format!("column{}", at + 1),
            // As when the key's field is also in the value.
            _ if names[..at].contains(name) => format!("{name}{}", at + 1),
            _ => name.clone(),
        }
    };
    names.iter().enumerate().map(name).collect()
}
