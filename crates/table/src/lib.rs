//! Tables: rows in batches of Arrow arrays, the exact conversions between their types, and what
//! quern asks of a store that holds them. `copy`, `show` and typed records are written once on this.

mod arrow;
mod batch;
mod builder;
mod cell;
mod collisions;
mod convert;
mod input;
mod number;
mod output;
mod read_as;
mod rules;
mod schema;
pub mod time;
mod values;
mod write_as;

pub use arrow_array::RecordBatch;
pub use batch::{Batch, BatchBuilder};
pub use builder::Builder;
pub use cell::{Cell, quote_json};
pub use convert::{Converter, parse_hex, write_hex};
pub use input::{Chain, Request, Table, TableSource};
pub use number::{Digits, NAN_DECIMAL, float as exact_float};
pub use output::{BatchSink, Loader, OutputOptions, TableOutput, TableSink};
pub use quern_formats::row::Columns;
pub use read_as::{Reading, Typed, Whole};
pub use rules::Rules;
pub use schema::{Column, Declared, Schema, Type};
pub use values::Values;
pub use write_as::TypedSink;

/// Why a value does not fit. Its row and column are added by whoever knows them.
pub type Misfit = String;
