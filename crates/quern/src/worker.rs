//! Turns this process into a worker for another process's job.

use std::io::{self, BufWriter, Write};

use quern_core::{Error, Result};

use crate::{Job, runner};

/// Runs the tasks that arrive on stdin.
pub fn serve(plan: &dyn Fn(&Job) -> Result) -> Result {
    let mut output = BufWriter::new(reserve_stdout().map_err(|error| Error::io("reserve", "stdout", error))?);
    quern_cluster::serve(&mut io::stdin().lock(), &mut output, &|spec| {
        runner::describe(plan, spec).bind(spec, false)
    })
}

/// Takes stdout for the protocol and points descriptor 1 at stderr, so that a job may `println!`.
#[cfg(unix)]
fn reserve_stdout() -> io::Result<impl Write> {
    use std::os::fd::AsFd;
    let reserved = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(std::fs::File::from(reserved))
}

#[cfg(not(unix))]
fn reserve_stdout() -> io::Result<impl Write> {
    Ok(io::stdout())
}
