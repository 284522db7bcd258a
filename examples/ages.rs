//! Writes several rows for one key, from one table to another: each person's ages, a century on.
//!
//!     ages 'mysql://host/test?query=select name, age from persion' mysql://host/test/state

use quern::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Person {
    name: String,
    age: u32,
}

#[derive(Serialize)]
struct State {
    p_name: String,
    p_age: u64,
}

fn plan(job: &Job) -> Result {
    job.read::<Person>("input")
        .map(|person, out| out.emit(&person.name, person.age))
        .reduce(|name, ages, out| {
            ages.try_for_each(|age| out.emit(State { p_name: name.clone(), p_age: u64::from(age) + 100 }))
        })
        .write("output")
}

fn main() -> std::process::ExitCode {
    quern::main(plan)
}
