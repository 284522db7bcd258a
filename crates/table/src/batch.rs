use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use quern_core::store::Volume;
use quern_core::{Error, Result, value};

use crate::{Builder, Cell, Schema, Type, Values};

/// Large enough that a statement for each costs little, and small enough for a few a thread.
const FULL_BYTES: usize = 2 << 20;
const FULL_ROWS: usize = 32 << 10;
/// How many of a row's values a message shows where there is no key.
const SHOWN_VALUES: usize = 3;

/// Some rows of a table, column by column. Clones share the values.
///
/// An input with no rows gives one batch with none, which still has its columns.
#[derive(Clone)]
pub struct Batch {
    schema: Arc<Schema>,
    columns: Vec<Values>,
    rows: usize,
    /// Whether a row of nothing but NULLs may be an empty row of a spreadsheet.
    pub has_doubtful_rows: bool,
    /// The lines that the rows were read from, if they are JSON. Only these tell an absent member from `null`.
    pub json_lines: Option<Values>,
    /// For each column or for none, when its values were written and when they expire. Only another
    /// table of the same store understands these bytes.
    pub history: Vec<Option<Values>>,
    blamed: Arc<OnceLock<usize>>,
}

impl Batch {
    pub(crate) fn new(schema: Arc<Schema>, columns: Vec<Values>, rows: usize) -> Self {
        Self {
            schema,
            columns,
            rows,
            has_doubtful_rows: false,
            json_lines: None,
            history: Vec::new(),
            blamed: Arc::default(),
        }
    }

    /// So many rows with no columns, which is all that counting needs.
    pub fn counted(rows: usize) -> Self {
        Self::new(Arc::default(), Vec::new(), rows)
    }

    /// What its columns are.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// The values of each column.
    pub fn columns(&self) -> &[Values] {
        &self.columns
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of rows, and about how much their values take.
    pub fn volume(&self) -> Volume {
        let bytes = self
            .columns
            .iter()
            .map(|values| values.array.to_data().get_slice_memory_size().unwrap_or(0) as u64);
        Volume { records: self.rows as u64, bytes: bytes.sum() }
    }

    /// The cells of a row.
    #[inline]
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = Cell<'_>> + Clone {
        self.columns.iter().map(move |values| values.get(row))
    }

    /// Some of its columns, which `schema` describes.
    #[must_use]
    pub fn select(&self, columns: &[usize], schema: Arc<Schema>) -> Self {
        let history = columns.iter().filter_map(|&column| self.history.get(column).cloned()).collect();
        let columns = columns.iter().map(|&column| self.columns[column].clone()).collect();
        Self { schema, columns, json_lines: None, history, blamed: self.blamed.clone(), ..*self }
    }

    /// Makes NULLs of a column [`Cell::EMPTY`]. `rows` are in order.
    pub fn mark_empty(&mut self, column: usize, rows: impl Iterator<Item = usize>) {
        self.columns[column].empty_rows = Some(rows.collect::<Arc<_>>()).filter(|rows| !rows.is_empty());
    }

    /// An error about a row.
    #[cold]
    pub fn blame(&self, row: usize, column: Option<&str>, problem: impl Display) -> Error {
        let _ = self.blamed.set(row);
        let column = column.map(|name| format!(", column `{name}`")).unwrap_or_default();
        Error::record(format!("{}{column}: {problem}", self.describe_row(row)))
    }

    /// Adds the row to an error, if a record caused it.
    #[cold]
    pub fn blame_for(&self, row: usize, error: Error) -> Error {
        let _ = self.blamed.set(row);
        error.within(|| self.describe_row(row))
    }

    /// Names a row by its key, or else by its first values.
    fn describe_row(&self, row: usize) -> String {
        let cell = |name: &String| {
            Some(format!("{name}={}", self.columns[self.schema.position(name)?].get(row).excerpt()))
        };
        match self.schema.key.iter().map(cell).collect::<Option<Vec<_>>>() {
            Some(key) if !key.is_empty() => format!("the row with {}", key.join(", ")),
            _ => {
                let values = Vec::from_iter(self.row(row).take(SHOWN_VALUES).map(Cell::excerpt));
                format!(
                    "the row ({}{})",
                    values.join(", "),
                    if self.columns.len() > SHOWN_VALUES { ", …" } else { "" }
                )
            }
        }
    }

    /// The row that an error was about, for a source that knows where each came from.
    pub fn blamed_row(&self) -> Option<usize> {
        self.blamed.get().copied()
    }

    /// The same rows in the types of `schema`, whose rules they must obey. Its columns are ours, in order.
    pub fn cast(&self, schema: &Arc<Schema>, zone: Option<&jiff::tz::TimeZone>) -> Result<Self> {
        let renamed = Self { schema: schema.clone(), ..self.clone() };
        // The source's key says more than the first values do, even if it is not the target's.
        let named = if self.schema.key.is_empty() { &renamed } else { self };
        let mut columns = Vec::new();
        for ((values, from), to) in self.columns.iter().zip(&self.schema.columns).zip(&schema.columns) {
            let blame = |row, problem| named.blame(row, Some(&to.name), problem);
            let is_plain = values.empty_rows.is_none();
            let values = match (&from.kind, &to.kind) {
                (from, to) if is_plain && from == to || *to == Type::Unknown => values.clone(),
                (Type::Field | Type::Json | Type::Number | Type::Uuid, Type::Text) if is_plain => {
                    Values::new(values.array.clone(), &to.kind)
                }
                _ => {
                    let mut builder = Builder::new(to.kind.clone()).in_zone(zone);
                    for row in 0..self.rows {
                        match values.get(row) {
                            cell if to.rules.holds_empty && cell.spells_empty() => builder.push_empty(),
                            cell => builder.push(cell).map_err(|problem| blame(row, problem))?,
                        }
                    }
                    builder.finish().map_err(Error::new)?
                }
            };
            if let Some(row) = (!to.is_nullable).then(|| values.first_null()).flatten() {
                return Err(blame(row, "it is NULL, which the column does not allow".to_owned()));
            }
            if to.rules != crate::Rules::default() {
                (0..self.rows).try_for_each(|row| {
                    to.rules.check(values.get(row)).map_err(|problem| blame(row, problem))
                })?;
            }
            columns.push(values);
        }
        Ok(Self { columns, ..renamed })
    }

    /// Without the rows that may be empty ones, if `skips` them. Otherwise it is an error to have any.
    pub fn settle_doubtful_rows(&self, skips: bool) -> Result<Self> {
        let is_empty = |row: &usize| self.row(*row).all(|cell| cell == Cell::Null);
        let Some(first) = (0..self.rows).take_while(|_| self.has_doubtful_rows).find(is_empty) else {
            return Ok(self.clone());
        };
        if !skips {
            let _ = self.blamed.set(first);
            return Err(Error::record(
                "this may be an empty row or a row of NULLs; add `?empty_rows=skip` or `?empty_rows=keep` to the input",
            ));
        }
        let mut kept = BatchBuilder::new(self.schema.clone());
        (0..self.rows).filter(|row| !is_empty(row)).try_for_each(|row| kept.push_row(self.row(row)))?;
        kept.finish()
    }

    /// Its rows in a form that is only meant to last as long as the job.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = value::to_bytes(&self.rows)?;
        (0..self.rows).flat_map(|row| self.row(row)).try_for_each(|cell| value::encode(&cell, &mut bytes))?;
        Ok(bytes)
    }

    /// The rows of [`Batch::to_bytes`], converted to the types of `schema`.
    pub fn from_bytes(mut bytes: &[u8], schema: Arc<Schema>) -> Result<Self> {
        let mut builder = BatchBuilder::new(schema);
        for _ in 0..value::take::<usize>(&mut bytes)? {
            for column in &mut builder.columns {
                column.push(value::take(&mut bytes)?).map_err(Error::new)?;
            }
            builder.end_row();
        }
        builder.finish()
    }
}

/// Collects rows into batches.
pub struct BatchBuilder {
    schema: Arc<Schema>,
    /// Each row adds one value to each.
    pub columns: Vec<Builder>,
    rows: usize,
}

impl BatchBuilder {
    /// For rows of `schema`.
    pub fn new(schema: Arc<Schema>) -> Self {
        Self {
            columns: schema.columns.iter().map(|column| Builder::new(column.kind.clone())).collect(),
            schema,
            rows: 0,
        }
    }

    /// The number of rows so far.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Counts the row whose values were just added.
    #[inline]
    pub fn end_row(&mut self) {
        self.rows += 1;
    }

    /// Whether it is time to [finish](BatchBuilder::finish) the batch.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.rows >= FULL_ROWS || self.columns.iter().map(Builder::bytes).sum::<usize>() >= FULL_BYTES
    }

    /// Adds a row with a cell for each column.
    #[inline]
    pub fn push_row<'a>(&mut self, cells: impl ExactSizeIterator<Item = Cell<'a>>) -> Result {
        if cells.len() != self.columns.len() {
            return Err(Error::record(format!(
                "the row has {} values, and others have {}",
                cells.len(),
                self.columns.len()
            )));
        }
        for (column, cell) in cells.enumerate() {
            self.columns[column].push(cell).map_err(|problem| self.misfit(column, &problem))?;
        }
        self.end_row();
        Ok(())
    }

    /// The error for a value that a column did not take.
    #[cold]
    pub fn misfit(&self, column: usize, problem: &str) -> Error {
        Error::record(format!("column `{}`: {problem}", self.schema.columns[column].name))
    }

    /// Takes the rows so far.
    pub fn finish(&mut self) -> Result<Batch> {
        let mut columns = Vec::new();
        for column in 0..self.columns.len() {
            if *self.columns[column].kind() != self.schema.columns[column].kind {
                Arc::make_mut(&mut self.schema).columns[column].kind = self.columns[column].kind().clone();
            }
            columns.push(self.columns[column].finish().map_err(|problem| self.misfit(column, &problem))?);
        }
        Ok(Batch::new(self.schema.clone(), columns, std::mem::take(&mut self.rows)))
    }
}
