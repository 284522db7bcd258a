//! Parquet.

mod chunks;
mod notes;
mod read;
mod write;

pub use read::{cut, read};
pub use write::ParquetSink;
