//! Two stages: counts words, then sorts them with the most frequent first.
//!
//!     frequent_words --min-count 2 examples/data/words.txt -

use std::cmp::Reverse;

use quern::prelude::*;

fn plan(job: &Job) -> Result {
    job.about("List words, the most frequent first");
    let min_count = job.param("min-count", 1, "Leave out words that occur less often");
    job.read::<str>("input")
        .map(|line, out| quern::words(line).try_for_each(|word| out.emit(word, 1)))
        .sum()
        .map(move |(word, count), out| {
            if *count < min_count {
                out.count("rare words", 1);
                return Ok(());
            }
            out.emit((Reverse(count), word), ())
        })
        .reduce(|(Reverse(count), word), _, out| out.emit((word.clone(), *count)))
        .write("output")
}

fn main() -> std::process::ExitCode {
    quern::main(plan)
}
