//! Reads the wanted columns of the row groups that start in a range of a file.

use std::sync::Arc;

use arrow_schema::{DataType, Field, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::{LogicalType, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use quern_core::panic::guard;
use quern_core::store::{Push, Volume};
use quern_core::{Error, Result};
use quern_formats::row::Columns;
use quern_formats::{Piece, Shape};
use quern_table::{Batch, Column, Reading, Schema, Type};

use super::chunks::Chunks;
use super::empties::Empties;
use super::notes;
use crate::FileSource;
use crate::source::Portion;
use crate::tables::source::OnBatch;

const BYTES_OF_A_BATCH: u64 = 2 << 20;
const MAX_BATCH_ROWS: u64 = 32 << 10;
/// Each piece reads the footer, and few files have more row groups.
const MAX_PIECES: u64 = 10_000;

/// Even ranges of a file. Planning reads no footer, so it stays quick for many files.
pub fn cut(file: &Portion, split_bytes: u64) -> impl Iterator<Item = Portion> {
    let (len, count) =
        (file.bytes.unwrap_or(0), file.bytes.unwrap_or(0).div_ceil(split_bytes).clamp(1, MAX_PIECES));
    let edge = move |index: u64| (u128::from(len) * u128::from(index) / u128::from(count)) as u64;
    (0..count).map(move |index| {
        let bytes = edge(index)..edge(index + 1);
        Portion {
            bytes: Some(bytes.end - bytes.start),
            piece: Some(Piece { bytes, starts_in_quotes: false }),
            ..file.clone()
        }
    })
}

pub fn read<R: Reading>(
    files: &FileSource,
    portion: &Portion,
    limit: Option<u64>,
    out: &mut dyn Push<R::Record>,
    on_batch: OnBatch<'_>,
) -> Result {
    let (input, fs) = (files.input(portion, Shape::Untyped)?, &files.locations[portion.location].fs);
    let unreadable = |cause: &dyn std::fmt::Display| Error::io("read", &input.name, cause);
    let Some(quern_core::fs::Kind::File(len)) = fs.kind(&portion.path)? else {
        return Err(unreadable(&"Parquet is read from its end, so it must be a file"));
    };
    let damaged =
        |error: &dyn std::fmt::Display| unreadable(&format_args!("{error}; is it a complete Parquet file?"));
    let footer =
        guard(|| footer(&Chunks::new(fs.clone(), &portion.path, len, Vec::new(), 1)).map_err(Error::new));
    let footer = footer.map_err(|error| damaged(&error))?;
    let (schema, chosen, reading) =
        choose::<R>(&footer, input.format.columns()).map_err(|error| error.at(|| input.name.clone()))?;

    let mut roots = chosen.clone();
    roots.sort_unstable();
    roots.dedup();
    let places = Vec::from_iter(chosen.iter().map(|column| roots.partition_point(|root| root < column)));
    let (stored, schema) = (Arc::new(schema.select(&roots)), Arc::new(schema.select(&chosen)));
    let mask = ProjectionMask::roots(footer.parquet_schema(), roots);
    let piece = portion.piece.as_ref().map_or(0..len, |piece| piece.bytes.clone());
    let mut deliver = |batch: &Batch, bytes| {
        reading.deliver(batch, out).map_err(|error| error.at(|| input.name.clone()))?;
        on_batch(Volume { records: batch.rows() as u64, bytes })
    };
    if piece.start == 0 && footer.metadata().file_metadata().num_rows() == 0 {
        deliver(&quern_table::BatchBuilder::new(schema.clone()).finish()?, 0)?;
    }
    let (empties, mut rows_so_far) = (Empties::of(footer.metadata().file_metadata()), 0u64);
    for (index, group) in footer.metadata().row_groups().iter().enumerate() {
        let start = group.columns().first().map_or(0, |first| bytes_of(first).start).min(len - 1);
        let (rows, bytes) = (group.num_rows().max(0) as u64, group.compressed_size().max(0) as u64);
        let first_row = rows_so_far;
        rows_so_far = rows_so_far.saturating_add(rows);
        if !piece.contains(&start) {
            continue;
        } else if chosen.is_empty() {
            deliver(&Batch::counted(rows as usize), bytes)?;
            continue;
        }
        let wanted =
            group.columns().iter().map(bytes_of).zip(0..).filter(|(_, leaf)| mask.leaf_included(*leaf));
        let chunks = Chunks::new(fs.clone(), &portion.path, len, wanted.collect(), chosen.len());
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(chunks, footer.clone());
        let builder = builder.with_row_groups(vec![index]).with_projection(mask.clone());
        let mut batches =
            builder.with_batch_size(batch_rows(group, limit)).build().map_err(|error| damaged(&error))?;
        let mut rows_read = 0;
        while let Some(batch) =
            guard(|| batches.next().transpose().map_err(Error::new)).map_err(|error| damaged(&error))?
        {
            let mut batch = Batch::from_arrow(&batch, stored.clone()).map_err(|error| unreadable(&error))?;
            empties.restore(&mut batch, first_row.saturating_add(rows_read));
            rows_read += batch.rows() as u64;
            deliver(&batch.select(&places, schema.clone()), bytes / rows.max(1) * batch.rows() as u64)?;
        }
        if rows_read != rows {
            return Err(damaged(&"a row group holds another number of rows than its metadata says"));
        }
    }
    Ok(())
}

/// With the types that Parquet itself gives, which are fewer than Arrow's.
fn footer(file: &Chunks) -> Result<ArrowReaderMetadata, ParquetError> {
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let footer = ArrowReaderMetadata::load(file, options.clone())?;
    // As nanoseconds, Spark's timestamps would wrap around after the year 2262.
    let roots = footer.parquet_schema().root_schema().get_fields();
    let is_int96 = |root: &parquet::schema::types::TypePtr| {
        root.is_primitive() && root.get_physical_type() == Physical::INT96
    };
    if !roots.iter().any(is_int96) {
        return Ok(footer);
    }
    let micros =
        |field: &Field| field.clone().with_data_type(DataType::Timestamp(TimeUnit::Microsecond, None));
    let fields = footer
        .schema()
        .fields()
        .iter()
        .zip(roots)
        .map(|(field, root)| if is_int96(root) { micros(field) } else { Field::clone(field) });
    let schema = arrow_schema::Schema::new(fields.collect::<Vec<_>>());
    ArrowReaderMetadata::try_new(footer.metadata().clone(), options.with_schema(Arc::new(schema)))
}

/// The file's columns, those of them that are read, and how.
fn choose<R: Reading>(
    footer: &ArrowReaderMetadata,
    names: Option<&[String]>,
) -> Result<(Schema, Vec<usize>, R)> {
    let (fields, roots) = (footer.schema().fields(), footer.parquet_schema().root_schema().get_fields());
    let kinds =
        fields.iter().zip(roots).map(|(field, root)| match root.get_basic_info().logical_type_ref() {
            Some(LogicalType::Uuid) => Some(Type::Uuid),
            Some(LogicalType::Json) => Some(Type::Json),
            _ => Type::of_arrow(field.data_type()),
        });
    let kinds: Vec<_> = kinds.collect();
    let column = |(field, kind): (&Arc<Field>, &Option<Type>)| Column {
        is_nullable: field.is_nullable(),
        ..Column::new(field.name(), kind.clone().unwrap_or(Type::Unknown))
    };
    let mut schema = Schema::new(fields.iter().zip(&kinds).map(column));
    notes::apply(
        footer.metadata().file_metadata().key_value_metadata().map_or(&[], |pairs| pairs),
        &mut schema,
    );

    Empties::of(footer.metadata().file_metadata()).allow_in(&mut schema);

    let all = schema.names();
    let offered: Vec<usize> = match names {
        Some(names) => names.iter().map(|name| Columns::new(&all).require(name)).collect::<Result<_>>()?,
        None => (0..all.len()).collect(),
    };
    let (needed, reading) = R::of(&Vec::from_iter(offered.iter().map(|&column| all[column].clone())))?;
    let chosen: Vec<_> = needed.into_iter().map(|at| offered[at]).collect();
    match chosen.iter().find(|&&column| kinds[column].is_none()) {
        Some(&column) => Err(Error::record(format!(
            "the column `{}` has the type {}, which quern cannot read; leave it out with `?columns=`",
            all[column],
            fields[column].data_type()
        ))),
        None => Ok((schema, chosen, reading)),
    }
}

fn bytes_of(chunk: &ColumnChunkMetaData) -> std::ops::Range<u64> {
    let start =
        chunk.dictionary_page_offset().filter(|&at| at > 0).unwrap_or(chunk.data_page_offset()).max(0) as u64;
    start..start.saturating_add(chunk.compressed_size().max(0) as u64)
}

fn batch_rows(group: &RowGroupMetaData, limit: Option<u64>) -> usize {
    // A dictionary's text is repeated in a batch, and only some writers say how much that makes.
    let decoded = |chunk: &ColumnChunkMetaData| {
        chunk.unencoded_byte_array_data_bytes().unwrap_or(0).max(chunk.uncompressed_size())
    };
    let bytes = group.columns().iter().map(decoded).fold(0, i64::saturating_add);
    let row_bytes = (bytes / group.num_rows().max(1)).max(8 * group.num_columns() as i64).max(1) as u64;
    (BYTES_OF_A_BATCH / row_bytes).min(limit.unwrap_or(u64::MAX)).clamp(1, MAX_BATCH_ROWS) as usize
}
