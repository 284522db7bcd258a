//! Batches as lines, rows, JSON or SequenceFiles.

use std::cell::RefCell;
use std::sync::Arc;

use quern_core::store::{Commit, Part, PartWriter, Push, Receipt, Sink};
use quern_core::{Error, Result};
use quern_formats::{FileFormat, Structure};
use quern_table::{Batch, BatchSink, Cell, Type, quote_json};
use serde::ser::{Serialize, SerializeTuple, Serializer};

use crate::parts::Destination;
use crate::sink::{self, FileSink};

pub struct TextSink(pub FileSink);

impl Commit for TextSink {
    fn begin(&self) -> Result {
        self.0.begin()
    }

    fn prepare(&self, receipts: Vec<Receipt>) -> Result {
        self.0.prepare(receipts)
    }

    fn commit(&self) -> Result {
        self.0.commit()
    }

    fn abort(&self) -> Result {
        self.0.abort()
    }
}

impl Sink<Batch> for TextSink {
    fn writer(&self, part: Part) -> Result<Box<dyn PartWriter<Batch>>> {
        let (format, destination) = (self.0.format.clone(), self.0.destination.clone());
        Ok(Box::new(Writer { format, destination, part, started: None }))
    }
}

impl BatchSink for TextSink {
    fn needs_types(&self) -> Result<bool> {
        Ok(false)
    }
}

struct Writer {
    format: FileFormat,
    destination: Arc<dyn Destination>,
    part: Part,
    /// With the names of its first batch's columns.
    started: Option<(sink::Writer, Vec<String>)>,
}

impl Writer {
    fn start(&self, names: Vec<String>) -> Result<(sink::Writer, Vec<String>)> {
        let has_columns = matches!(self.format.structure(), Structure::Fields | Structure::Lines);
        let format = if has_columns { self.format.with_columns(names.clone()) } else { self.format.clone() };
        let mut writer = sink::Writer::new(&format, self.destination.clone(), self.part)?;
        writer.fixed_fields = has_columns.then(|| format.columns().unwrap_or_default().to_vec());
        Ok((writer, names))
    }
}

impl Push<Batch> for Writer {
    fn push(&mut self, batch: &Batch) -> Result {
        let (names, structure) = (batch.schema().names(), self.format.structure());
        let started = self.started.take().map_or_else(|| self.start(names.clone()), Ok)?;
        let (writer, first_names) = self.started.insert(started);
        if structure != Structure::Json && *first_names != names {
            return Err(Error::new(format!(
                "some rows have the columns {} and others {}; choose the same with `?columns=`, or write .jsonl",
                first_names.join(", "),
                names.join(", ")
            )));
        }
        let has_same_doubt = structure == Structure::Fields && !self.format.is_text();
        let batch = if has_same_doubt { batch.clone() } else { batch.settle_doubtful_rows(false)? };
        // So that an input with no rows still gives a header.
        if batch.rows() == 0 && self.part.attempt.task.index == 0 && structure != Structure::Pairs {
            return writer.flush();
        }
        match structure {
            Structure::Json => write_json(&batch, writer),
            _ => write_rows(&batch, structure, writer),
        }
    }
}

impl PartWriter<Batch> for Writer {
    fn finish(mut self: Box<Self>) -> Result<Receipt> {
        self.started.take().map_or_else(|| self.start(Vec::new()), Ok)?.0.close()
    }
}

fn write_json(batch: &Batch, writer: &mut sink::Writer) -> Result {
    let label = |(at, mut name): (usize, String)| {
        quote_json(&mut name, 0);
        format!("{}{name}:", if at == 0 { '{' } else { ',' })
    };
    let (labels, mut line) =
        (Vec::from_iter(batch.schema().names().into_iter().enumerate().map(label)), String::new());
    for row in 0..batch.rows() {
        line.clear();
        match &batch.json_lines {
            Some(lines) => lines.get(row).write(&mut line),
            None => {
                for (label, cell) in labels.iter().zip(batch.row(row)) {
                    line.push_str(label);
                    cell.write_json(&mut line);
                }
                line.push('}');
            }
        }
        writer.add(|encoder| encoder.push_line(&line)).map_err(|error| batch.blame_for(row, error))?;
    }
    Ok(())
}

fn write_rows(batch: &Batch, structure: Structure, writer: &mut sink::Writer) -> Result {
    let buffer = RefCell::default();
    (0..batch.rows()).try_for_each(|row| {
        let record = Row { batch, row, structure, buffer: &buffer };
        writer.add(|encoder| encoder.push(&record)).map_err(|error| batch.blame_for(row, error))
    })
}

struct Row<'a> {
    batch: &'a Batch,
    row: usize,
    structure: Structure,
    buffer: &'a RefCell<String>,
}

struct Value<'a>(&'a Row<'a>, usize);

impl Serialize for Row<'_> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let columns = self.batch.columns().len();
        if columns == 1 {
            return Value(self, 0).serialize(serializer);
        }
        let mut cells = serializer.serialize_tuple(columns)?;
        (0..columns).try_for_each(|column| cells.serialize_element(&Value(self, column)))?;
        cells.end()
    }
}

impl Serialize for Value<'_> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(Row { batch, row, structure, buffer }, column) = *self;
        let is_writable = *structure == Structure::Pairs;
        match batch.columns()[column].get(*row) {
            Cell::Null => serializer.serialize_none(),
            Cell::Bool(flag) => serializer.serialize_bool(flag),
            Cell::Int(number) if is_writable && batch.schema().columns[column].kind == Type::Int(32) => {
                serializer.serialize_i32(number as i32)
            }
            Cell::Int(number) => serializer.serialize_i64(number),
            Cell::UInt(number) => serializer.serialize_u64(number),
            Cell::Float(number) if is_writable => serializer.serialize_f32(number),
            Cell::Double(number) if is_writable => serializer.serialize_f64(number),
            Cell::Bytes(bytes) if is_writable => serializer.serialize_bytes(bytes),
            // As an option, so that a text which looks like NULL is refused where there are no quotes.
            cell if !is_writable && batch.columns().len() > 1 => {
                serializer.serialize_some(cell.text(&mut buffer.borrow_mut()))
            }
            cell => serializer.serialize_str(cell.text(&mut buffer.borrow_mut())),
        }
    }
}
