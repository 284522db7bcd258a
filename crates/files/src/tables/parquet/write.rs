//! Writes Parquet. In a directory each part is a whole file. For one file the parts' row groups are
//! joined as they are, and the driver adds a footer for them all.

use std::collections::HashSet;
use std::sync::Arc;

use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::ColumnPath;
use quern_core::fs::Kind;
use quern_core::store::{Commit, Mode, Part, PartWriter, Push, Receipt, Resources, Sink, Volume};
use quern_core::{Error, Result, value};
use quern_formats::{FileFormat, FileOptions, Preamble};
use quern_table::{Batch, BatchSink, Column, Rules, Schema, Type};
use serde::{Deserialize, Serialize};

use super::empties::Empties;
use super::notes;
use crate::parts::{Chunks, Destination, Written};
use crate::{Feeds, Location, destination};

const MAGIC: &[u8] = b"PAR1";
/// A footer ends with its length and the magic.
const FOOTER_TAIL: usize = 8;
const ROW_GROUP_BYTES: usize = 24 << 20;
const SAMPLED_ROWS: usize = 1000;

#[derive(Clone)]
pub struct ParquetSink {
    name: String,
    format: FileFormat,
    destination: Arc<dyn Destination>,
    is_one_file: bool,
}

#[derive(Serialize, Deserialize)]
struct Finished {
    place: Vec<u8>,
    /// The part's own, whose offsets count from its magic.
    footer: Vec<u8>,
    row_group_bytes: u64,
}

impl ParquetSink {
    pub fn new(location: Location, mode: Mode, feeds: Feeds, resources: &Resources) -> Result<Self> {
        let Location { fs, path, options } = &location;
        let (name, format, kind) = (fs.display(path), options.for_file(path)?, fs.kind(path)?);
        let is_one_file = kind == Some(Kind::Stream)
            || kind != Some(Kind::Directory) && FileOptions::has_known_extension(path);
        if mode == Mode::Append && matches!(kind, Some(Kind::File(1..))) {
            return Err(Error::io(
                "append to",
                name,
                "a Parquet file is closed for good; write a directory, as in `out/?format=parquet`",
            ));
        }
        let destination = destination::choose(location, kind, &format, mode, feeds, resources)?;
        Ok(Self { name, format, destination, is_one_file })
    }

    fn failed(&self, error: ParquetError) -> Error {
        Error::io("write", &self.name, error)
    }

    fn preamble(&self) -> Preamble {
        Preamble { bytes: if self.is_one_file { MAGIC.to_vec() } else { Vec::new() }, ..Preamble::default() }
    }

    /// The columns of `source` as the file has them.
    fn schema(&self, source: &Schema) -> Result<Schema> {
        let names = self.format.columns().map_or_else(|| source.names(), <[_]>::to_vec);
        if names.len() != source.columns.len() || HashSet::<&String>::from_iter(&names).len() != names.len() {
            let cause = format!(
                "the job writes {}; give each a name of its own with `?columns=`",
                source.names().join(", ")
            );
            return Err(Error::io("write", &self.name, cause));
        }
        let key = source.key.iter().filter_map(|name| Some(names[source.position(name)?].clone())).collect();
        let column = |(column, name): (&Column, String)| {
            let column = column.copied_as(name);
            // Other programs would take the numbers that stand for these as real ones.
            let has_days = matches!(column.kind, Type::Date | Type::Timestamp { .. });
            let rules = Rules {
                refuses_invalid_days: has_days,
                refuses_infinite_days: has_days,
                refuses_non_finite: matches!(column.kind, Type::Decimal(..)),
                max_chars: column.rules.max_chars,
                holds_empty: column.rules.holds_empty,
                ..Rules::default()
            };
            Column { rules, ..column }
        };
        Ok(Schema { key, ..Schema::new(source.columns.iter().zip(names).map(column)) })
    }

    fn encoder(&self, schema: &Schema, sample: Option<&Batch>) -> Result<ArrowWriter<Vec<u8>>> {
        let compression = match self.format.given_compression() {
            Some("none") => Compression::UNCOMPRESSED,
            Some("zst") => Compression::ZSTD(Default::default()),
            Some("gz") => Compression::GZIP(Default::default()),
            Some("lz4") => Compression::LZ4_RAW,
            _ => Compression::SNAPPY,
        };
        // Page indexes lie outside the row groups, so joining would have to move them.
        let mut properties = WriterProperties::builder()
            .set_compression(compression)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_max_row_group_bytes(Some(ROW_GROUP_BYTES))
            .set_key_value_metadata(Some(notes::of(schema)));
        // The encoder would try a dictionary in every row group, and give it up again.
        for (column, values) in schema.columns.iter().zip(sample.map_or(&[][..], Batch::columns)) {
            let rows = sample.map_or(0, Batch::rows).min(SAMPLED_ROWS);
            let cells = (0..rows).map(|row| values.get(row)).filter(|cell| *cell != quern_table::Cell::Null);
            let (count, distinct) = (
                cells.clone().count(),
                HashSet::<String>::from_iter(cells.map(|cell| cell.to_string())).len(),
            );
            if distinct > count - count / 20 {
                properties =
                    properties.set_column_dictionary_enabled(ColumnPath::from(column.name.as_str()), false);
            }
        }
        ArrowWriter::try_new(Vec::new(), schema.to_arrow(), Some(properties.build()))
            .map_err(|error| self.failed(error))
    }

    /// A file with no rows, and the columns of `first` or else those of the URL.
    fn empty_file(&self, first: Option<&ParquetMetaData>) -> Result<Vec<u8>> {
        if let Some(first) = first {
            let footer = footer(&first.clone().into_builder().set_row_groups(Vec::new()).build());
            return Ok([MAGIC, &footer.map_err(|error| self.failed(error))?].concat());
        }
        let names = self.format.columns().map_or_else(|| vec!["value".to_owned()], <[_]>::to_vec);
        let encoder =
            self.encoder(&Schema::new(names.into_iter().map(|name| Column::new(name, Type::Text))), None)?;
        encoder.into_inner().map_err(|error| self.failed(error))
    }
}

fn footer(metadata: &ParquetMetaData) -> Result<Vec<u8>, ParquetError> {
    let mut bytes = Vec::new();
    ParquetMetaDataWriter::new(&mut bytes, metadata).finish().map(|()| bytes)
}

/// The footer of parts that follow each other, each with the bytes of its row groups.
fn joined_footer(first: &ParquetMetaData, parts: &[(ParquetMetaData, u64)]) -> Result<Vec<u8>, ParquetError> {
    let (mut groups, mut shift, mut empties) = (Vec::new(), 0, Empties::default());
    for (part, bytes) in parts {
        empties.append(Empties::of(part.file_metadata())).map_err(ParquetError::General)?;
        for group in part.row_groups() {
            let moved = group.columns().iter().map(|chunk| {
                let builder =
                    chunk.clone().into_builder().set_data_page_offset(chunk.data_page_offset() + shift);
                builder
                    .set_dictionary_page_offset(chunk.dictionary_page_offset().map(|at| at + shift))
                    .build()
            });
            let builder = group.clone().into_builder().set_column_metadata(moved.collect::<Result<_, _>>()?);
            groups.push(
                builder
                    .set_ordinal(groups.len() as i32)
                    .set_file_offset(group.file_offset().unwrap_or(0) + shift)
                    .build()?,
            );
        }
        shift += *bytes as i64;
    }
    let file = first.file_metadata();
    let file = FileMetaData::new(
        file.version(),
        groups.iter().map(|group| group.num_rows()).sum(),
        file.created_by().map(str::to_owned),
        Some(empties.replace_in(file.key_value_metadata())),
        file.schema_descr_ptr(),
        file.column_orders().cloned(),
    );
    footer(&ParquetMetaData::new(file, groups))
}

impl Commit for ParquetSink {
    fn begin(&self) -> Result {
        self.destination.begin()
    }

    fn prepare(&self, receipts: Vec<Receipt>) -> Result {
        let (mut parts, mut footers) = (Vec::new(), Vec::new());
        for receipt in receipts {
            let finished: Option<Finished> = value::decode(&receipt.detail)?;
            if let Some(Finished { footer, row_group_bytes, .. }) = &finished {
                let footer = ParquetMetaDataReader::decode_metadata(
                    &footer[..footer.len().saturating_sub(FOOTER_TAIL)],
                );
                footers.push((footer.map_err(|error| self.failed(error))?, *row_group_bytes));
            }
            parts.push((
                receipt.part,
                finished.map(|it| Written { place: it.place, preamble: self.preamble() }),
            ));
        }
        let first = footers.first().map(|(first, _)| first);
        if footers.iter().any(|(other, _)| {
            first.map(|it| it.file_metadata().schema()) != Some(other.file_metadata().schema())
        }) {
            return Err(Error::io(
                "write",
                &self.name,
                "its rows differ in their columns or types; give all the same",
            ));
        }
        let (Some(first), Some(&(last, _)), true) = (first, parts.last(), self.is_one_file) else {
            return self
                .destination
                .prepare(parts, &Preamble { bytes: self.empty_file(first)?, ..Preamble::default() });
        };
        let part = Part { branch: u32::MAX, ..last };
        let mut trailer = self.destination.start_part(part, &self.preamble())?;
        trailer.write(&joined_footer(first, &footers).map_err(|error| self.failed(error))?)?;
        parts.push((part, Some(Written { place: trailer.close()?, preamble: self.preamble() })));
        self.destination.prepare(parts, &self.preamble())
    }

    fn commit(&self) -> Result {
        self.destination.commit()
    }

    fn abort(&self) -> Result {
        self.destination.abort()
    }
}

impl Sink<Batch> for ParquetSink {
    fn writer(&self, part: Part) -> Result<Box<dyn PartWriter<Batch>>> {
        Ok(Box::new(Writer { sink: self.clone(), part, started: None, volume: Volume::default() }))
    }
}

impl BatchSink for ParquetSink {
    fn needs_types(&self) -> Result<bool> {
        Ok(true)
    }
}

struct Writer {
    sink: ParquetSink,
    part: Part,
    started: Option<Started>,
    volume: Volume,
}

struct Started {
    schema: Arc<Schema>,
    source_names: Vec<String>,
    empties: Empties,
    encoder: ArrowWriter<Vec<u8>>,
    chunks: Box<dyn Chunks>,
}

impl Writer {
    fn start(&self, batch: &Batch) -> Result<Started> {
        let schema = Arc::new(self.sink.schema(batch.schema())?);
        let mut encoder = self.sink.encoder(&schema, Some(batch))?;
        if self.sink.is_one_file {
            // The destination writes the magic, once.
            encoder.sync().map_err(|error| self.sink.failed(error.into()))?;
            encoder.inner_mut().clear();
        }
        let chunks = self.sink.destination.start_part(self.part, &self.sink.preamble())?;
        Ok(Started {
            schema,
            source_names: batch.schema().names(),
            empties: Empties::default(),
            encoder,
            chunks,
        })
    }
}

impl Started {
    /// Passes on what has been encoded, and says how much that was.
    fn drain(&mut self) -> Result<u64> {
        let encoded = std::mem::take(self.encoder.inner_mut());
        encoded.chunks(1 << 20).try_for_each(|chunk| self.chunks.write(chunk)).map(|()| encoded.len() as u64)
    }
}

impl Push<Batch> for Writer {
    fn push(&mut self, batch: &Batch) -> Result {
        let started = self.started.take().map_or_else(|| self.start(batch), Ok)?;
        let started = self.started.insert(started);
        if started.source_names != batch.schema().names() {
            return Err(Error::io(
                "write",
                &self.sink.name,
                "its rows differ in their columns or types; give all the same",
            ));
        }
        let batch = batch.settle_doubtful_rows(false)?.cast(&started.schema, None)?;
        started.empties.add(&batch).map_err(|cause| Error::io("write", &self.sink.name, cause))?;
        started.encoder.write(&batch.to_arrow()?).map_err(|error| self.sink.failed(error))?;
        self.volume += Volume { records: batch.rows() as u64, bytes: started.drain()? };
        Ok(())
    }
}

impl PartWriter<Batch> for Writer {
    fn finish(self: Box<Self>) -> Result<Receipt> {
        let Self { sink, part, started, mut volume } = *self;
        let finish = |mut started: Started| {
            let failed = |error| sink.failed(error);
            started.encoder.flush().and_then(|()| Ok(started.encoder.sync()?)).map_err(failed)?;
            volume.bytes += started.drain()?;
            let row_group_bytes = (started.encoder.bytes_written() - MAGIC.len()) as u64;
            started
                .empties
                .note()
                .into_iter()
                .for_each(|note| started.encoder.append_key_value_metadata(note));
            started.encoder.finish().map_err(failed)?;
            let footer = started.encoder.inner().clone();
            if !sink.is_one_file {
                volume.bytes += started.drain()?;
            }
            Ok::<_, Error>(Finished { place: started.chunks.close()?, footer, row_group_bytes })
        };
        let detail = value::to_bytes(&started.map(finish).transpose()?)?;
        Ok(Receipt { part, volume, detail })
    }
}
