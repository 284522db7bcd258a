//! Files as tables: Parquet, and every other format as batches.

mod json;
mod parquet;
mod source;
mod text_sink;
mod text_source;

use std::sync::Arc;

use quern_core::Result;
use quern_core::store::{Mode, Resources};
use quern_formats::Structure;
use quern_table::BatchSink;
pub use source::{BatchFiles, RecordFiles};

use crate::sink::FileSink;
use crate::{Feeds, Location};

impl Location {
    /// Whether an output here is Parquet.
    pub fn is_parquet(&self) -> Result<bool> {
        Ok(self.options.for_file(&self.path)?.structure() == Structure::Parquet)
    }
}

/// As [`open_sink`](crate::open_sink), for batches.
pub fn open_batch_sink(
    location: Location,
    mode: Mode,
    feeds: Feeds,
    resources: &Resources,
) -> Result<Arc<dyn BatchSink>> {
    Ok(match location.is_parquet()? {
        true => Arc::new(parquet::ParquetSink::new(location, mode, feeds, resources)?),
        false => Arc::new(text_sink::TextSink(FileSink::new(location, mode, feeds, resources)?)),
    })
}
