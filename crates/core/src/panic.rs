//! Turns a panic in a job's code into an [`Error`] that can name the record at hand.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::{Error, Result};

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: RefCell<Option<Error>> = const { RefCell::new(None) };
}

/// Runs `work`, and returns a panic in it as an error with the panic's message and source line.
pub fn guard<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(install_hook);
    let was_guarded = GUARDED.replace(true);
    let outcome = catch(work);
    GUARDED.set(was_guarded);
    outcome
}

/// As [`guard`], from inside one. It costs nothing, so it can wrap the work on a single record.
#[inline(always)]
pub fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    // Whatever `work` left half-done is only dropped: any error ends the job.
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(last_panic()))
}

#[cold]
fn last_panic() -> Error {
    LAST_PANIC.take().unwrap_or_else(|| Error::record("panicked"))
}

fn install_hook() {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let guarded = GUARDED.get();
        if guarded {
            let error = Error::record(format!("panicked: {}", info.payload_as_str().unwrap_or("no message")));
            LAST_PANIC.set(Some(info.location().into_iter().fold(error, Error::in_source)));
        }
        let wants_backtrace = std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0");
        if !guarded || wants_backtrace || cfg!(panic = "abort") {
            previous(info);
        }
    }));
}
