//! How serde types meet rows of cells, wherever those are stored.

mod binding;
mod de;
mod problem;
mod ser;

pub(crate) use binding::simplified;
pub use binding::{Binding, Columns};
pub use de::{Cells, read_row};
pub use problem::{Fault, Problem};
pub use ser::{CellWriter, Level, Names, write_row};

pub use crate::delimited::Cell as TextCell;
