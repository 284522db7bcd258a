//! Parquet.

mod chunks;
mod empties;
mod notes;
mod read;
mod write;

pub use read::{cut, read};
pub use write::ParquetSink;
