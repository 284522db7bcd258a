//! Leaves the outputs as they were when the job is told to stop.
//!
//! A thread of its own does that, so it works even while a task waits for stdin or loops for ever.

use std::sync::Arc;

use quern_core::Result;
use quern_engine::Transaction;

#[cfg(unix)]
pub fn abort_on_signal(name: &str, transaction: &Arc<Transaction>) -> Result {
    use std::sync::{Mutex, OnceLock};

    use quern_core::Error;
    use quern_core::parallel::lock;
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    use signal_hook::iterator::Signals;

    static CURRENT: Mutex<Option<(String, Arc<Transaction>)>> = Mutex::new(None);
    static WATCHER: OnceLock<Result> = OnceLock::new();

    fn stop(signal: i32) {
        // Dying of the signal, not exiting, tells a shell to stop its script too.
        let die = || drop(signal_hook::low_level::emulate_default_handler(signal));
        let Some((name, transaction)) = &*lock(&CURRENT) else { return die() };
        transaction.interrupt(|aborted| {
            match aborted {
                Ok(()) => super::say(format_args!("\n{name}: interrupted; no output was committed")),
                Err(error) => super::say(format_args!("\n{name}: interrupted; {error}")),
            }
            die();
        });
        super::say(format_args!("\n{name}: interrupted after the job had committed"));
        die();
    }

    *lock(&CURRENT) = Some((name.to_owned(), transaction.clone()));
    let watch = || {
        // Catching SIGXFSZ makes a write past `ulimit -f` fail as on a full disk, instead of killing.
        let signals = [SIGINT, SIGTERM, SIGXFSZ].into_iter().chain((!is_ignored(SIGHUP)).then_some(SIGHUP));
        let mut signals = Signals::new(signals)?;
        std::thread::Builder::new()
            .spawn(move || signals.forever().filter(|&signal| signal != SIGXFSZ).for_each(stop))
    };
    WATCHER.get_or_init(|| watch().map(drop).map_err(|error| Error::io("watch for", "Ctrl-C", error))).clone()
}

/// As SIGHUP is under `nohup`, whose wish must stand.
#[cfg(unix)]
#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only reads. No safe call does.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Here Ctrl-C is a kill: nothing is committed, and the next run removes the staging directory.
#[cfg(not(unix))]
pub fn abort_on_signal(_: &str, _: &Arc<Transaction>) -> Result {
    Ok(())
}
