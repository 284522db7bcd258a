//! Hadoop's SequenceFile, version 6: a header, and then pairs of Writables with sync marks between.

mod cursor;
mod de;
mod decoder;
mod encoder;
mod entry;
mod header;
mod reader;
mod ser;
mod value;
mod writable;

pub use decoder::SequenceDecoder;
pub use encoder::SequenceEncoder;
pub use header::{Header, Packing, starts_file};
pub use reader::{Batch, SequenceReader};

/// How messages name the two sides of a record.
const SIDES: [&str; 2] = ["key", "value"];

#[cfg(test)]
mod tests;
