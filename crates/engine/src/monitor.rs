use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use quern_core::parallel::lock;
use quern_core::{Error, Result};

/// Shows a running job to other threads, and stops its tasks when one has failed.
#[derive(Default)]
pub struct Monitor {
    stage: Mutex<Progress>,
    done_bytes: AtomicU64,
    cancelled: AtomicBool,
}

/// How far the running stage is.
#[derive(Clone, Default)]
pub struct Progress {
    /// The stage's number and name.
    pub stage: String,
    /// The bytes that it has read.
    pub done_bytes: u64,
    /// The bytes that it will read, if that is known.
    pub total_bytes: Option<u64>,
}

impl Monitor {
    /// The progress at this moment.
    pub fn progress(&self) -> Progress {
        Progress { done_bytes: self.done_bytes.load(Relaxed), ..lock(&self.stage).clone() }
    }

    pub(crate) fn start_stage(&self, stage: String, total_bytes: Option<u64>) {
        *lock(&self.stage) = Progress { stage, done_bytes: 0, total_bytes };
        self.done_bytes.store(0, Relaxed);
    }

    /// Counts `bytes` as read, and fails if the job is over.
    pub(crate) fn advance(&self, bytes: u64) -> Result {
        self.done_bytes.fetch_add(bytes, Relaxed);
        if self.cancelled.load(Relaxed) { Err(Error::cancelled()) } else { Ok(()) }
    }

    pub(crate) fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }
}
