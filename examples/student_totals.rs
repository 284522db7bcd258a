//! Adds up each student's scores, with a struct as the value.
//!
//!     student_totals examples/data/scores.txt -

use quern::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Score {
    id: u32,
    name: String,
    score: u32,
    age: u8,
}

#[derive(Serialize, Deserialize)]
struct Student {
    name: String,
    total: u64,
    age: u8,
}

fn plan(job: &Job) -> Result {
    job.read::<Score>("input")
        .map(|row, out| {
            out.emit(row.id, Student { name: row.name.clone(), total: row.score.into(), age: row.age })
        })
        .combine(|student, more| student.total += more.total)
        .transform(|(_id, student), out| out.emit_ref(student))
        .write("output")
}

fn main() -> std::process::ExitCode {
    quern::main(plan)
}
