use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use quern_engine::Monitor;

/// A job that ends sooner shows no bar.
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
const KNOWN_TOTAL: &str = "{msg} [{wide_bar}] {percent:>3}% {binary_bytes_per_sec:>12} {eta:>3} left";
const UNKNOWN_TOTAL: &str = "{msg} {binary_bytes} {binary_bytes_per_sec}";

/// Runs `work`, with a progress bar if one is `wanted` and stderr is a terminal.
pub fn show_while<T>(monitor: &Arc<Monitor>, wanted: bool, work: impl FnOnce() -> T) -> T {
    if !wanted || !io::stderr().is_terminal() {
        return work();
    }
    thread::scope(|scope| {
        let (_working, done) = mpsc::channel();
        // The job is worth running even if its bar gets no thread.
        let _ = thread::Builder::new().spawn_scoped(scope, move || draw(monitor, &done));
        work()
    })
}

fn draw(monitor: &Monitor, done: &Receiver<()>) {
    let bar = ProgressBar::no_length();
    while done.recv_timeout(REDRAW_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        let progress = monitor.progress();
        if progress.stage.is_empty() {
            continue;
        }
        if progress.stage != bar.message() {
            let template = if progress.total_bytes.is_some() { KNOWN_TOTAL } else { UNKNOWN_TOTAL };
            let style =
                ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
            bar.set_style(style.progress_chars("=> "));
            bar.set_length(progress.total_bytes.unwrap_or(0));
            bar.reset();
            bar.set_message(progress.stage);
        }
        bar.set_position(progress.done_bytes);
    }
    bar.finish_and_clear();
}
