//! Lists the pages that each visitor saw, in the order of time.
//!
//!     secondary_sort examples/data/visits.jsonl -

use quern::prelude::*;
use serde::Deserialize;

#[derive(Deserialize)]
struct Visit {
    visitor: String,
    time: i64,
    page: String,
}

fn plan(job: &Job) -> Result {
    job.read::<Visit>("input")
        .map(|visit, out| out.emit(&visit.visitor, (visit.time, visit.page.clone())))
        .sort_values_by(|(time, _page)| *time)
        .reduce(|visitor, visits, out| {
            let pages: Vec<_> = visits.map(|(_time, page)| page).collect();
            out.emit((visitor.clone(), pages.join(" > ")))
        })
        .write("output")
}

fn main() -> std::process::ExitCode {
    quern::main(plan)
}
