//! Rows of fields: CSV, TSV, and text that is read or written as structs and tuples.
//!
//! This is not the `csv` crate because an empty field and `""` must stay apart (NULL and the empty
//! string), and because a reader must be able to start in the middle of a file.

mod cell;
mod de;
mod dialect;
mod header;
mod line;
mod rows;
mod table;
mod writer;

pub use cell::{Cell, Marking};
pub use de::decode_line;
pub use dialect::Dialect;
pub use rows::Rows;
pub use table::Table;
pub use writer::RowWriter;

/// NULL where there are no quotes to tell it from the empty string, as in Hive and MySQL.
const TEXT_NULL: &str = "\\N";
