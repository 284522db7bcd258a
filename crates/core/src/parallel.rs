//! The one way that quern starts threads.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::panic::guard;
use crate::{Error, Result};

/// What a program's main thread gets, so that code which runs there runs in a task too.
const STACK_BYTES: usize = 8 << 20;

/// Applies `work` to every item on up to `threads` threads, and returns the results in order.
///
/// Items start in order, and none starts after a failure. The error returned is that of the
/// earliest item which failed for a reason of its own.
pub fn map<I: Send, O: Send>(
    threads: usize,
    items: Vec<I>,
    work: impl Fn(I) -> Result<O> + Sync,
) -> Result<Vec<O>> {
    let helpers = threads.min(items.len()).saturating_sub(1);
    let queue = Mutex::new(items.into_iter().enumerate());
    let failed = AtomicBool::new(false);
    let results = Mutex::new(Vec::new());
    let next = || lock(&queue).next().filter(|_| !failed.load(Ordering::Relaxed));
    let drain = || {
        while let Some((index, item)) = next() {
            let result = guard(|| work(item));
            failed.fetch_or(result.is_err(), Ordering::Relaxed);
            lock(&results).push((index, result));
        }
    };
    thread::scope(|scope| {
        for _ in 0..helpers {
            // The calling thread works too, so a refused thread only costs time.
            if thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, drain).is_err() {
                break;
            }
        }
        drain();
    });
    let mut results = std::mem::take(&mut *lock(&results));
    results.sort_by_key(|(index, result)| (result.as_ref().is_err_and(Error::is_cancellation), *index));
    results.into_iter().map(|(_, result)| result).collect()
}

/// Locks `mutex` even if a thread panicked while holding it: that panic already fails the job.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_the_order_of_the_items() {
        assert_eq!(map(4, (0..100).collect(), |n| Ok(n * 2)).unwrap(), Vec::from_iter((0..200).step_by(2)));
    }

    #[test]
    fn the_cause_wins_over_its_echo() {
        let both_started = std::sync::Barrier::new(2);
        let error = map(2, vec![Error::cancelled(), Error::new("the cause")], |error| {
            both_started.wait();
            Err::<(), _>(error)
        });
        assert_eq!(error.unwrap_err().to_string(), "the cause");
    }
}
