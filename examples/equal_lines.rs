//! Counts equal lines into one wide row of Cassandra, with a column for each line.
//!
//!     equal_lines hdfs://namenode:9000/lines cassandra://host/keyspace/outputs

use quern::prelude::*;
use serde::Serialize;

#[derive(Serialize)]
struct Cell {
    key: &'static str,
    column1: String,
    value: u64,
}

fn plan(job: &Job) -> Result {
    job.read::<str>("input")
        .map(|line, out| out.emit(line, 1))
        .sum()
        .transform(|(line, count), out| out.emit(Cell { key: "count", column1: line.clone(), value: *count }))
        .write("output")
}

fn main() -> std::process::ExitCode {
    quern::main(plan)
}
