//! Lines, rows, JSON and SequenceFiles as batches.

use std::fmt;
use std::sync::Arc;

use quern_core::panic::catch;
use quern_core::store::{Push, Volume};
use quern_core::{Error, Result};
use quern_formats::{Block, Decoder, Shape, Structure};
use quern_table::{Batch, BatchBuilder, Builder, Cell, Column, Schema, Type};
use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};

use super::json;
use super::source::OnBatch;
use crate::FileSource;
use crate::source::Portion;

const BYTES_OF_A_BATCH: usize = 2 << 20;

/// Pushes the batches of `portion`. `surveyed` has the columns of JSON files.
pub fn read(
    files: &FileSource,
    portion: &Portion,
    surveyed: &Arc<Schema>,
    out: &mut dyn Push<Batch>,
    on_batch: OnBatch<'_>,
) -> Result {
    let mut reader = files.open_portion(portion, Shape::Untyped)?;
    let has_doubtful_rows = files.input(portion, Shape::Untyped)?.format.has_doubtful_rows();
    let (structure, names) = (reader.structure(), reader.columns());
    let mut schema = match structure {
        Structure::Json => Some(surveyed.clone()).filter(|_| portion.bytes.is_some()),
        Structure::Lines => Some(unnamed([Column::new("line", Type::Field)])),
        _ if names.is_empty() => None,
        _ => Some(Arc::new(Schema::new(names.into_iter().map(|name| Column::new(name, Type::Field))))),
    };
    let mut is_first = true;
    loop {
        // The blocks are kept, so that an error about a row can be given its line.
        let (mut blocks, mut bytes) = (Vec::new(), 0);
        while bytes < BYTES_OF_A_BATCH {
            let mut decoder = Decoder::default();
            let Some(block) = reader.next_block(&mut decoder.buffer)? else { break };
            bytes += decoder.buffer.len().max(1);
            blocks.push((block, decoder));
        }
        if blocks.is_empty() && !std::mem::take(&mut is_first) {
            return Ok(());
        }
        let mut batch = match structure {
            Structure::Json => json_batch(&mut blocks, &mut schema),
            Structure::Lines => lines_batch(&mut blocks, schema.clone().unwrap_or_default()),
            _ => rows_batch(&mut blocks, structure, &mut schema),
        }?;
        (is_first, batch.has_doubtful_rows) = (false, has_doubtful_rows);
        if !batch.columns().is_empty() {
            catch(|| out.push(&batch))
                .map_err(|error| place(error, batch.blamed_row(), &mut blocks, structure))?;
        }
        on_batch(Volume {
            records: batch.rows() as u64,
            bytes: blocks.iter().map(|(block, _)| block.stored_bytes).sum(),
        })?;
    }
}

fn unnamed(columns: impl IntoIterator<Item = Column>) -> Arc<Schema> {
    Arc::new(Schema { is_unnamed: true, ..Schema::new(columns) })
}

/// Decodes the blocks again, and fails at the row.
#[cold]
fn place(error: Error, row: Option<usize>, blocks: &mut [(Block, Decoder)], structure: Structure) -> Error {
    let Some(mut rows_before) = row else { return error };
    let mut count =
        || rows_before.checked_sub(1).map(|fewer| rows_before = fewer).ok_or_else(|| error.clone());
    let counted = blocks.iter_mut().try_for_each(|(block, decoder)| match structure {
        Structure::Fields => decoder.decode(block, &mut |_: &Vec<Option<IgnoredAny>>| count()).map(drop),
        _ => decoder.decode(block, &mut |_: &IgnoredAny| count()).map(drop),
    });
    counted.err().unwrap_or(error)
}

fn lines_batch(blocks: &mut [(Block, Decoder)], schema: Arc<Schema>) -> Result<Batch> {
    let mut batch = BatchBuilder::new(schema);
    for (block, decoder) in blocks {
        decoder.lines(block, &mut |line: &str| batch.push_row([Cell::Field(line)].into_iter()))?;
    }
    batch.finish()
}

fn json_batch(blocks: &mut [(Block, Decoder)], schema: &mut Option<Arc<Schema>>) -> Result<Batch> {
    let schema = match schema {
        Some(schema) => schema,
        None => {
            let mut survey = json::Survey::default();
            for (block, decoder) in &mut *blocks {
                decoder.lines(block, &mut |line: &str| survey.add_line(line))?;
            }
            schema.insert(Arc::new(survey.schema()))
        }
    };
    let (mut rows, mut batch, mut lines) =
        (json::Rows::new(schema), BatchBuilder::new(schema.clone()), Builder::new(Type::Text));
    for (block, decoder) in blocks {
        decoder.lines(block, &mut |line: &str| match line.trim_ascii() {
            "" => Ok(()),
            json => rows.push(line, &mut batch).map(|()| lines.push_utf8(json.as_bytes())),
        })?;
    }
    let mut batch = batch.finish()?;
    batch.json_lines = Some(lines.finish().map_err(Error::new)?);
    Ok(batch)
}

/// Where nothing names the columns, the first row shows how many there are.
fn rows_batch(
    blocks: &mut [(Block, Decoder)],
    structure: Structure,
    schema: &mut Option<Arc<Schema>>,
) -> Result<Batch> {
    let mut batch = schema.clone().map(BatchBuilder::new);
    let mut push = |row: &Row| {
        let column = |at: usize| match structure {
            Structure::Pairs => Column::new(["value", "key"][row.slots.len() - 1 - at], Type::Unknown),
            _ => Column::new(format!("column{}", at + 1), Type::Field),
        };
        batch
            .get_or_insert_with(|| BatchBuilder::new(unnamed((0..row.slots.len()).map(column))))
            .push_row(row.cells(structure))
    };
    for (block, decoder) in blocks {
        match structure {
            Structure::Pairs => decoder.decode(block, &mut |PairRow(row): &PairRow| push(row)),
            _ => decoder.decode(block, &mut push),
        }?;
    }
    let batch = batch.map_or(Ok(Batch::counted(0)), |mut batch| batch.finish())?;
    *schema = Some(batch.schema().clone()).filter(|schema| !schema.columns.is_empty());
    Ok(batch)
}

/// The values of one record, whatever their types.
#[derive(Default)]
struct Row {
    text: String,
    slots: Vec<Slot>,
}

enum Slot {
    Plain(Cell<'static>),
    Text(std::ops::Range<usize>),
    Bytes(Vec<u8>),
}

/// A key and a value, without a side that is `NullWritable`.
struct PairRow(Row);

impl Row {
    fn cells(&self, structure: Structure) -> impl ExactSizeIterator<Item = Cell<'_>> {
        self.slots.iter().map(move |slot| match slot {
            Slot::Plain(cell) => *cell,
            Slot::Text(range) if structure == Structure::Pairs => Cell::Text(&self.text[range.clone()]),
            Slot::Text(range) => Cell::Field(&self.text[range.clone()]),
            Slot::Bytes(bytes) => Cell::Bytes(bytes),
        })
    }
}

impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut row = Self::default();
        Self::deserialize_in_place(deserializer, &mut row).map(|()| row)
    }

    fn deserialize_in_place<D: Deserializer<'de>>(deserializer: D, row: &mut Self) -> Result<(), D::Error> {
        row.text.clear();
        row.slots.clear();
        deserializer.deserialize_seq(row)
    }
}

impl<'de> Deserialize<'de> for PairRow {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut row = Row::default();
        deserializer.deserialize_map(&mut row)?;
        row.slots.retain(|slot| !matches!(slot, Slot::Plain(Cell::Null)));
        Ok(Self(row))
    }
}

impl<'de> Visitor<'de> for &mut Row {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a row")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut cells: A) -> Result<(), A::Error> {
        while let Some(slot) = cells.next_element_seed(Value(&mut self.text))? {
            self.slots.push(slot);
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut sides: A) -> Result<(), A::Error> {
        while let Some((IgnoredAny, slot)) =
            sides.next_entry_seed(std::marker::PhantomData, Value(&mut self.text))?
        {
            self.slots.push(slot);
        }
        Ok(())
    }
}

struct Value<'a>(&'a mut String);

impl<'de> DeserializeSeed<'de> for Value<'_> {
    type Value = Slot;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Slot, D::Error> {
        deserializer.deserialize_option(self)
    }
}

macro_rules! plain {
    ($($method:ident($($value:ident: $type:ty)?) => $cell:expr;)*) => {$(
        fn $method<E: de::Error>(self $(, $value: $type)?) -> Result<Slot, E> {
            Ok(Slot::Plain($cell))
        }
    )*};
}

impl<'de> Visitor<'de> for Value<'_> {
    type Value = Slot;

    plain! {
        visit_none() => Cell::Null;
        visit_unit() => Cell::Null;
        visit_bool(flag: bool) => Cell::Bool(flag);
        visit_i64(number: i64) => Cell::Int(number);
        visit_f32(number: f32) => Cell::Float(number);
        visit_f64(number: f64) => Cell::Double(number);
    }

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    #[inline]
    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Slot, D::Error> {
        deserializer.deserialize_any(self)
    }

    #[inline]
    fn visit_str<E: de::Error>(self, text: &str) -> Result<Slot, E> {
        self.0.push_str(text);
        Ok(Slot::Text(self.0.len() - text.len()..self.0.len()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, bytes: A) -> Result<Slot, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(bytes)).map(Slot::Bytes)
    }
}
