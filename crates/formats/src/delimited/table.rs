//! What the top of a file says of its columns.

use quern_core::{Error, Result};

use super::Dialect;
use crate::Shape;
use crate::row::{Binding, Columns, simplified};

/// The layout of a delimited file, for one record type.
pub struct Table {
    pub dialect: Dialect,
    pub(super) shape: Shape,
    pub(super) has_header: bool,
    /// From the header or the URL, without unnamed columns at the end.
    pub names: Vec<String>,
    pub(super) simplified_names: Vec<String>,
    /// Simplified too, whether or not it is a header.
    pub(super) first_row: Vec<String>,
    /// The number of fields that may hold a value.
    pub(super) width: Option<usize>,
    pub binding: Binding,
    pub(super) keeps_empty_rows: Option<bool>,
}

impl Table {
    pub(super) fn unnamed(dialect: Dialect, shape: Shape, has_header: bool) -> Self {
        let (names, simplified_names, first_row) = Default::default();
        Self {
            dialect,
            shape,
            has_header,
            names,
            simplified_names,
            first_row,
            width: None,
            keeps_empty_rows: None,
            binding: Binding::Positions,
        }
    }

    pub(super) fn name_columns(&mut self, cells: &[String], is_surely_header: bool) -> Result {
        let named = cells.iter().rposition(|name| !name.trim().is_empty()).map_or(0, |last| last + 1);
        self.names = cells[..named].iter().map(|name| name.trim().to_owned()).collect();
        self.simplified_names = self.names.iter().map(|name| simplified(name)).collect();
        self.width = Some(if is_surely_header { cells.len() } else { named });
        // The first may be an index, as pandas writes it.
        match self.names.iter().skip(1).position(String::is_empty).filter(|_| !is_surely_header) {
            Some(gap) => Err(Error::record(format!(
                "column {} of the header has no name. Add `?skip=N` if N lines of title are above the real \
                 header, `?skip=0` if this is it, or `?header=false`",
                gap + 2
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn bind(&mut self, columns: Option<&[String]>) -> Result {
        if self.names.is_empty() {
            let needs_names = self.shape == Shape::Map;
            return if needs_names {
                Err(Error::record("add `?header=true` or `?columns=` to name the columns"))
            } else {
                Ok(())
            };
        }
        self.binding = Columns::of_file(&self.names).bind(columns.filter(|_| self.has_header), self.shape)?;
        Ok(())
    }
}
