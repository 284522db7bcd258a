//! Pages as batches.

use std::sync::Arc;

use quern_core::{Error, Result};
use quern_table::{Batch, BatchBuilder, Builder, Cell, Schema, Type};
use scylla::deserialize::row::ColumnIterator;
use scylla::response::query_result::QueryRowsResult;
use serde::{Deserialize, Serialize};

use crate::cql_type::CqlType;
use crate::{codec, history};

/// What is wanted of a result.
#[derive(Clone, Serialize, Deserialize)]
pub struct Selection {
    pub schema: Schema,
    /// For each column of the schema, its place in the result and its type.
    pub columns: Vec<(usize, CqlType)>,
    /// The columns whose `WRITETIME` and `TTL` follow all those in the result.
    pub with_history: Vec<usize>,
}

pub struct Rows {
    selection: Selection,
    batch: BatchBuilder,
    history: Vec<Builder>,
}

/// Calls `each` with the values of each row.
pub fn for_each_row(page: &QueryRowsResult, mut each: impl FnMut(&[Option<&[u8]>]) -> Result) -> Result {
    let mut values = Vec::new();
    for row in page.rows::<ColumnIterator<'_, '_>>().map_err(Error::new)? {
        values.clear();
        for column in row.map_err(Error::new)? {
            values.push(column.map_err(Error::new)?.slice.map(|slice| slice.as_slice()));
        }
        each(&values)?;
    }
    Ok(())
}

impl Rows {
    pub fn new(selection: Selection) -> Self {
        let history = selection.with_history.iter().map(|_| Builder::new(Type::Bytes)).collect();
        Self { batch: BatchBuilder::new(Arc::new(selection.schema.clone())), history, selection }
    }

    /// Passes on the batches that fill up.
    pub fn add(&mut self, page: &QueryRowsResult, out: &mut dyn FnMut(Batch) -> Result) -> Result {
        let Selection { columns, with_history, .. } = &self.selection;
        if columns.is_empty() {
            return out(Batch::counted(page.rows_num()));
        }
        let specs = page.column_specs();
        if columns.iter().any(|(place, _)| *place >= specs.len()) || specs.len() < 3 * with_history.len() {
            return Err(Error::new("its columns have changed since the job began"));
        }
        let (mut text, mut stamps) = (String::new(), Vec::new());
        for_each_row(page, |values| {
            if self.batch.is_full() {
                out(self.finish()?)?;
            }
            let Self { selection, batch, history } = self;
            for (at, (place, kind)) in selection.columns.iter().enumerate() {
                let decoded = codec::decode(kind, values[*place], &mut text, &mut batch.columns[at]);
                decoded.map_err(|problem| batch.misfit(at, &problem))?;
            }
            let pairs = values[values.len() - 2 * history.len()..].as_chunks().0;
            for ((&at, builder), &[times, ttls]) in selection.with_history.iter().zip(history).zip(pairs) {
                stamps.clear();
                let is_multi_cell = selection.columns[at].1.is_multi_cell();
                let packed =
                    times.map_or(Ok(()), |times| history::pack(times, ttls, is_multi_cell, &mut stamps));
                packed
                    .and_then(|()| builder.push(Cell::Bytes(&stamps)))
                    .map_err(|problem| batch.misfit(at, &problem))?;
            }
            batch.end_row();
            Ok(())
        })
    }

    pub fn finish(&mut self) -> Result<Batch> {
        let mut batch = self.batch.finish()?;
        for (&at, builder) in self.selection.with_history.iter().zip(&mut self.history) {
            batch.history.resize(self.selection.columns.len(), None);
            batch.history[at] = Some(builder.finish().map_err(Error::new)?);
        }
        Ok(batch)
    }
}
