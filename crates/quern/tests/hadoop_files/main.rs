//! SequenceFiles and Hadoop's codecs.

mod codecs;
mod sequence;
// The `jobs` tests use the rest of it.
#[allow(dead_code)]
#[path = "../jobs/support.rs"]
mod support;
mod with_hadoop;

use quern::Mode;
use quern::prelude::*;
use support::runner;

/// The pairs that [`number_pairs`] makes of `numbers`. `HadoopFiles.java` has the same.
fn pairs(numbers: std::ops::Range<u64>) -> Vec<(String, u64)> {
    numbers.map(|number| (format!("ké{number}"), number * number)).collect()
}

fn number_pairs(job: &Job) -> Result {
    job.read::<u64>("input")
        .transform(|&number, out| out.emit(pairs(number..number + 1).remove(0)))
        .write("output")
}

/// Adds [`pairs`] to `url`, in three parts.
fn append_pairs(numbers: std::ops::Range<u64>, url: &str) -> Result {
    let (dir, text) = (support::Dir::new(), String::from_iter(numbers.map(|number| format!("{number}\n"))));
    let split_size = text.len() as u64 / 3 + 1;
    runner(number_pairs, &dir.file("in.txt", text), url)
        .split_size(split_size)
        .mode(Mode::Append)
        .run()
        .map(drop)
}
