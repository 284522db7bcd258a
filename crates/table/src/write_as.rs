//! The records that a job writes as batches.
//!
//! A column's type shows in its first value. Where a new table or file needs the types, a part is
//! held back while some column has been nothing but `None`, if need be until all parts are done.

use std::sync::Arc;

use quern_core::spool::{Held, Spool};
use quern_core::store::{Commit, Part, PartWriter, Push, Receipt, Resources, Sink, Volume};
use quern_core::{Error, Result, value};
use quern_formats::row::{self, CellWriter, Level, Names};
use serde::{Deserialize, Serialize};

use crate::{Batch, BatchBuilder, BatchSink, Builder, Cell, Column, Schema, Type};

/// Writes any serde type to an output that takes batches.
pub struct TypedSink {
    sink: Arc<dyn BatchSink>,
    spool: Spool,
}

#[derive(Serialize, Deserialize)]
enum Outcome {
    Written(Vec<u8>),
    HeldBack(Vec<Held>),
}

impl TypedSink {
    /// On top of `sink`.
    pub fn new(sink: Arc<dyn BatchSink>, resources: &Resources) -> Self {
        Self { sink, spool: Spool::new(resources) }
    }
}

fn replay(
    held: Vec<Held>,
    schema: &Arc<Schema>,
    spool: &Spool,
    writer: &mut dyn PartWriter<Batch>,
) -> Result {
    held.into_iter().try_for_each(|held| writer.push(&Batch::from_bytes(&spool.load(held)?, schema.clone())?))
}

impl Commit for TypedSink {
    fn begin(&self) -> Result {
        self.sink.begin()
    }

    fn prepare(&self, receipts: Vec<Receipt>) -> Result {
        let outcomes = receipts
            .iter()
            .map(|receipt| value::decode(&receipt.detail))
            .collect::<Result<Vec<(Schema, Outcome)>>>()?;
        let known = Vec::from_iter(
            outcomes
                .iter()
                .flat_map(|(schema, _)| &schema.columns)
                .filter(|it| it.kind != Type::Unknown)
                .cloned(),
        );
        let settle = |receipt: Receipt, (mut schema, outcome): (Schema, Outcome)| match outcome {
            Outcome::Written(detail) => Ok(Receipt { detail, ..receipt }),
            Outcome::HeldBack(held) => {
                for column in schema.columns.iter_mut().filter(|column| column.kind == Type::Unknown) {
                    column.kind = known
                        .iter()
                        .find(|it| it.name == column.name)
                        .map_or(Type::Text, |it| it.kind.clone());
                }
                let mut writer = self.sink.writer(receipt.part)?;
                replay(held, &Arc::new(schema), &self.spool, &mut *writer).and_then(|()| writer.finish())
            }
        };
        self.sink.prepare(
            receipts
                .into_iter()
                .zip(outcomes)
                .map(|(receipt, outcome)| settle(receipt, outcome))
                .collect::<Result<_>>()?,
        )
    }

    fn commit(&self) -> Result {
        self.sink.commit()
    }

    fn abort(&self) -> Result {
        self.sink.abort()
    }
}

impl<T: Serialize + ?Sized> Sink<T> for TypedSink {
    fn writer(&self, part: Part) -> Result<Box<dyn PartWriter<T>>> {
        Ok(Box::new(Writer {
            part,
            writer: self.sink.writer(part)?,
            needs_types: self.sink.needs_types()?,
            spool: self.spool.clone(),
            names: Names { must_agree: true, ..Names::default() },
            rows: BatchBuilder::new(Arc::default()),
            schema: Arc::default(),
            held: Vec::new(),
            held_volume: Volume::default(),
        }))
    }
}

struct Writer {
    part: Part,
    writer: Box<dyn PartWriter<Batch>>,
    needs_types: bool,
    spool: Spool,
    names: Names,
    rows: BatchBuilder,
    /// That of the last batch.
    schema: Arc<Schema>,
    held: Vec<Held>,
    held_volume: Volume,
}

impl Writer {
    fn start(&mut self, columns: Vec<Builder>) -> Result {
        if columns.is_empty() {
            return Err(Error::record("a record has no fields, so it makes no row"));
        }
        let schema =
            Schema::new(self.names.filled_in().into_iter().map(|name| Column::new(name, Type::Unknown)));
        let is_unnamed = self.names.list.iter().any(String::is_empty);
        self.rows = BatchBuilder::new(Arc::new(Schema { is_unnamed, ..schema }));
        self.rows.columns = columns;
        Ok(())
    }

    fn flush(&mut self) -> Result {
        let batch = self.rows.finish()?;
        self.schema = batch.schema().clone();
        if self.needs_types && self.schema.columns.iter().any(|column| column.kind == Type::Unknown) {
            self.held_volume += batch.volume();
            return self.spool.hold(&batch.to_bytes()?).map(|held| self.held.push(held));
        }
        let written = replay(std::mem::take(&mut self.held), &self.schema, &self.spool, &mut *self.writer);
        // The record at hand only filled the batch, so its place in the input would mislead.
        written.and_then(|()| self.writer.push(&batch)).map_err(Error::detached)
    }

    fn close(mut self) -> Result<Receipt> {
        if self.rows.rows() > 0 {
            self.flush()?;
        }
        let (volume, outcome) = match self.held.is_empty() {
            true => self.writer.finish().map(|receipt| (receipt.volume, Outcome::Written(receipt.detail)))?,
            false => (self.held_volume, Outcome::HeldBack(self.held)),
        };
        Ok(Receipt { part: self.part, volume, detail: value::to_bytes(&(&*self.schema, outcome))? })
    }
}

impl<T: Serialize + ?Sized> Push<T> for Writer {
    fn push(&mut self, record: &T) -> Result {
        let is_first = !self.names.is_known;
        let cells =
            row::write_row(record, Cells { columns: &mut self.rows.columns, next: 0 }, &mut self.names)?;
        if is_first {
            let columns = std::mem::take(&mut self.rows.columns);
            self.start(columns)?;
        } else if cells != self.names.list.len() {
            return Err(Error::record(format!(
                "a record has {cells} fields, but others have {}",
                self.names.list.len()
            )));
        }
        self.rows.end_row();
        if self.rows.is_full() { self.flush() } else { Ok(()) }
    }
}

impl<T: Serialize + ?Sized> PartWriter<T> for Writer {
    fn finish(self: Box<Self>) -> Result<Receipt> {
        self.close()
    }
}

struct Cells<'a> {
    columns: &'a mut Vec<Builder>,
    next: usize,
}

impl Cells<'_> {
    #[inline(always)]
    fn push(&mut self, cell: Cell<'_>, kind: Type) -> Result {
        if self.next == self.columns.len() {
            self.columns.push(Builder::new(Type::Unknown));
        }
        let column = &mut self.columns[self.next];
        self.next += 1;
        if !matches!(cell, Cell::Null) {
            column.settle(|| kind);
        }
        column.push(cell).map_err(|problem| {
            Error::record(format!("field {}, whose type its first value set: {problem}", self.next))
        })
    }
}

impl CellWriter for Cells<'_> {
    fn null(&mut self) -> Result {
        self.push(Cell::Null, Type::Unknown)
    }

    fn bool(&mut self, flag: bool) -> Result {
        self.push(Cell::Bool(flag), Type::Bool)
    }

    fn signed(&mut self, number: i64, bits: u8) -> Result {
        self.push(Cell::Int(number), Type::Int(bits))
    }

    fn unsigned(&mut self, number: u64, bits: u8) -> Result {
        self.push(Cell::UInt(number), Type::UInt(bits))
    }

    fn digits(&mut self, digits: &str) -> Result {
        self.push(Cell::Number(digits), Type::Number)
    }

    fn f32(&mut self, number: f32) -> Result {
        self.push(Cell::Float(number), Type::Float)
    }

    fn f64(&mut self, number: f64) -> Result {
        self.push(Cell::Double(number), Type::Double)
    }

    fn text(&mut self, text: &str, _: Level) -> Result {
        self.push(Cell::Text(text), Type::Text)
    }

    fn json(&mut self, json: &str, _: Level) -> Result {
        self.push(Cell::Json(json), Type::Json)
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<bool> {
        self.push(Cell::Bytes(bytes), Type::Bytes).map(|()| true)
    }
}
