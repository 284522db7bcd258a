//! Rows whose columns are only known when the job runs. This is all of `quern copy`:
//!
//! ```
//! # use quern::{prelude::*, testing::Harness};
//! fn plan(job: &Job) -> Result {
//!     job.read_batches("input").write_batches("output")
//! }
//!
//! let test = Harness::new(plan).input_file("input", "in.csv", "code\n00420\n").output_file("output", "out.jsonl");
//! assert_eq!(test.run()?.lines("output")?, [r#"{"code":"00420"}"#]);
//! # Ok::<(), quern::Error>(())
//! ```

use quern_core::store::Source;
use quern_core::{Error, Result};
use quern_engine::Settings;
pub use quern_table::{Batch, BatchBuilder, Builder, Cell, Column, Schema, Type, Values, time};

use crate::stores::{self, FileSystems};

/// The first batches of an input, with at least `rows` rows if it has so many. A server is asked for no more.
pub fn head(url: &str, rows: usize) -> Result<Vec<Batch>> {
    let resources = Settings::default().resources(true);
    let source = stores::tables::batches(
        &FileSystems::default(),
        &[url.to_owned()],
        &resources,
        Some(rows as u64),
        &[],
    )?;
    let (mut batches, mut found) = (Vec::new(), 0);
    let mut take = |batch: &Batch| {
        batches.push(batch.clone());
        found += batch.rows();
        if found < rows { Ok(()) } else { Err(Error::cancelled()) }
    };
    let read = |split| source.open(&split)?.read(&mut take, &mut |_| Ok(()));
    match Source::splits(&*source, &|_| u64::MAX)?.into_iter().try_for_each(read) {
        Err(error) if !error.is_cancellation() => Err(error),
        _ => Ok(batches),
    }
}
