//! Makes a worker out of a test executable, which has no `quern::main`.
//!
//! The child runs the same test, and counts its calls of the harness. At the call that its parent
//! is in, it has the same job at hand, and serves tasks instead of going on.

use std::cell::Cell;
use std::ffi::OsString;
use std::path::Path;
use std::process::{self, Command};

use quern_core::{Error, Result};

use crate::{Job, worker};

const CALL_TO_SERVE: &str = "QUERN_HARNESS_CALL";

thread_local! {
    static CALLS: Cell<u64> = const { Cell::new(0) };
}

pub enum Role {
    Parent(Children),
    /// A child on the way to its call. It needs the outcome, but nothing checked.
    Passing,
}

/// What this process is to the call at hand. In the child that serves it, this does not return.
pub fn role(plan: &dyn Fn(&Job) -> Result) -> Role {
    let call = CALLS.replace(CALLS.get() + 1).to_string();
    match std::env::var(CALL_TO_SERVE) {
        Ok(wanted) if wanted == call => process::exit(i32::from(worker::serve(plan).is_err())),
        Ok(_) => Role::Passing,
        Err(_) => Role::Parent(Children { call }),
    }
}

pub struct Children {
    call: String,
}

impl Children {
    /// Children are killed, so their temporary files go in `scratch`, which the parent removes.
    pub fn command(&self, scratch: &Path) -> Result<impl Fn() -> Command> {
        let program =
            std::env::current_exe().map_err(|error| Error::io("find", "the test executable", error))?;
        // The test runner names each thread after its test.
        let arguments: Vec<OsString> = match std::thread::current().name() {
            Some("main") => std::env::args_os().skip(1).collect(),
            Some(test) => [test, "--exact", "--include-ignored", "--nocapture"].map(OsString::from).into(),
            None => return Err(Error::new("call `Harness::run` on the test's own thread")),
        };
        Ok(move || {
            let mut command = Command::new(&program);
            command
                .args(&arguments)
                .env(CALL_TO_SERVE, &self.call)
                .env("TMPDIR", scratch)
                .env("TMP", scratch);
            command
        })
    }
}
