//! Turns the bytes of a file into records and back. It knows nothing of where files live.

mod blocks;
mod compression;
mod decoder;
mod delimited;
mod encoding;
mod json;
mod lines;
mod options;
mod reader;
mod record;
mod writer;

pub use decoder::Decoder;
pub use options::{FileFormat, FileOptions};
pub use reader::{Block, Input, Piece, Reader};
pub use record::{Record, Shape};
pub use writer::{Encoder, Preamble};
