//! How much memory there is, and a share of it that threads draw on together.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// The memory of this machine, or the limit of this process's cgroup if that is less.
pub fn installed() -> usize {
    const WHEN_UNKNOWN: usize = 2 << 30;
    let Ok(mut system) = System::new() else { return WHEN_UNKNOWN };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let cgroup = sysinfo::get_current_pid().ok().and_then(|pid| {
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
        Some(system.process(pid)?.cgroup_limits()?.total_memory)
    });
    let least = [Some(system.total_memory()), cgroup].into_iter().flatten().filter(|&bytes| bytes > 0).min();
    least.and_then(|bytes| usize::try_from(bytes).ok()).unwrap_or(WHEN_UNKNOWN)
}

/// Bytes that can be reserved. A refusal means: use the disk.
#[derive(Clone)]
pub struct Pool(Arc<AtomicUsize>);

impl Pool {
    pub fn new(bytes: usize) -> Self {
        Self(Arc::new(AtomicUsize::new(bytes)))
    }

    pub fn reservation(&self) -> Reservation {
        Reservation { pool: self.clone(), bytes: 0 }
    }
}

/// Bytes of a [`Pool`], which go back to it when this is dropped.
pub struct Reservation {
    pool: Pool,
    bytes: usize,
}

impl Reservation {
    pub fn try_grow(&mut self, bytes: usize) -> bool {
        let granted = self.pool.0.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes)).is_ok();
        self.bytes += if granted { bytes } else { 0 };
        granted
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.pool.0.fetch_add(self.bytes, Relaxed);
    }
}
