use quern::prelude::*;
use serde::de::IgnoredAny;

pub struct BuiltIn {
    pub name: &'static str,
    pub about: &'static str,
    pub plan: fn(&Job) -> Result,
    /// Whether its result is the number of records that it read.
    pub prints_count: bool,
}

pub const ALL: &[BuiltIn] = &[
    BuiltIn {
        name: "wordcount",
        about: "Count each word of the input",
        plan: wordcount,
        prints_count: false,
    },
    BuiltIn {
        name: "sort",
        about: "Sort the lines of the input by their bytes",
        plan: sort,
        prints_count: false,
    },
    BuiltIn {
        name: "copy",
        about: "Copy rows between tables and files of any format",
        plan: copy,
        prints_count: false,
    },
    BuiltIn {
        name: "count",
        about: "Print the number of records in the input",
        plan: count,
        prints_count: true,
    },
];

fn wordcount(job: &Job) -> Result {
    job.read::<str>("input")
        .map(|line, out| quern::words(line).try_for_each(|word| out.emit(word, 1)))
        .sum()
        .write("output")
}

fn sort(job: &Job) -> Result {
    job.read::<str>("input")
        .map(|line, out| out.emit(line, ()))
        .reduce(|line, copies, out| copies.try_for_each(|()| out.emit_ref(line)))
        .write("output")
}

fn copy(job: &Job) -> Result {
    job.read_batches("input").write_batches("output")
}

fn count(job: &Job) -> Result {
    job.read::<IgnoredAny>("input").discard()
}
