//! Turns the bytes of a file into records and back. It knows nothing of where files live.

mod blocks;
mod compression;
mod decoder;
mod delimited;
mod encoding;
mod feed;
mod input;
mod json;
mod lines;
mod options;
mod reader;
mod record;
pub mod row;
mod sequence;
mod text_encoder;
mod text_reader;
mod writer;

pub use decoder::Decoder;
pub use input::{Input, Piece};
pub use json::explain as explain_json;
pub use options::{FileFormat, FileOptions, Structure};
pub use reader::{Block, Reader};
pub use record::{Record, Shape};
pub use writer::{Encoder, Preamble};
