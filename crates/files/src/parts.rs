//! What the kinds of output have in common.

use quern_core::store::Part;
use quern_core::{Error, Result};
use quern_formats::Preamble;
use serde::{Deserialize, Serialize};

/// A kind of output. The steps are those of [`quern_core::store::Commit`].
pub trait Destination: Send + Sync {
    fn begin(&self) -> Result;

    fn start_part(&self, part: Part, preamble: &Preamble) -> Result<Box<dyn Chunks>>;

    /// `parts` are in order, and `None` where they have no records. `preamble` starts a new file.
    fn prepare(&self, parts: Vec<(Part, Option<Written>)>, preamble: &Preamble) -> Result;

    fn commit(&self) -> Result;

    fn abort(&self) -> Result;
}

/// By how many ways records reach an output.
#[derive(Clone, Copy)]
pub enum Feeds {
    /// Each task of one stage writes one part.
    One,
    /// The output is a union.
    Several,
}

/// Takes the bytes of a part.
pub trait Chunks {
    fn write(&mut self, chunk: &[u8]) -> Result;

    /// Returns where the part is, in a form that its destination understands.
    fn close(self: Box<Self>) -> Result<Vec<u8>>;
}

/// The detail of a receipt.
#[derive(Serialize, Deserialize)]
pub struct Written {
    pub place: Vec<u8>,
    pub preamble: Preamble,
}

/// The error for an output that holds data, under the default mode.
pub fn not_empty(name: &str) -> Error {
    Error::new(format!(
        "{name} already holds data; choose another output, or add --mode overwrite or --mode append"
    ))
}
