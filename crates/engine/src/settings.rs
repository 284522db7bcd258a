use std::path::PathBuf;

use quern_core::store::Resources;
use quern_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::shuffle::BLOCK_BYTES;

const MIB: usize = 1 << 20;
const PROGRAM_OVERHEAD: usize = 6 * MIB;
/// I/O buffers, and the unused ends of huge pages.
const THREAD_OVERHEAD: usize = 6 * MIB;
/// What a thread needs for its buffers and a table that is worth having.
const MIN_THREAD_MEMORY: usize = 16 * MIB;
/// Part names have five digits.
const MAX_PARTITIONS: usize = 100_000;

/// How a job runs. None of it changes the job's result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// The most threads to use. Fewer run if the memory is too small for all.
    pub threads: usize,
    /// The bound on the process's memory, in bytes.
    pub memory: usize,
    /// The number of partitions of each shuffle. By default it follows the data.
    pub partitions: Option<usize>,
    /// The bytes of input for one task. By default it follows the data.
    pub split_size: Option<u64>,
    /// Where spills go.
    pub temp_dir: PathBuf,
    /// What the job's stores need of `memory` for their buffers: once, and in each thread.
    pub store_bytes: (usize, usize),
    /// Spill at every chance, and merge few runs at a time. For tests.
    pub starved: bool,
}

impl Default for Settings {
    /// Every core, and half the memory of this machine or of its cgroup.
    fn default() -> Self {
        Self {
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            memory: (crate::memory::installed() / 2).max(MIN_THREAD_MEMORY),
            partitions: None,
            split_size: None,
            temp_dir: std::env::temp_dir(),
            store_bytes: (0, 0),
            starved: false,
        }
    }
}

impl Settings {
    /// Refuses settings that no job can run with.
    pub fn check(&self) -> Result {
        let problem = if self.threads == 0 {
            "--threads must be at least 1".to_owned()
        } else if self.memory < self.store_bytes.0 + self.thread_memory() {
            let with = if self.store_bytes == (0, 0) { "" } else { " with these inputs and outputs" };
            format!(
                "--memory must be at least {}MiB{with}",
                (self.store_bytes.0 + self.thread_memory()) / MIB
            )
        } else if self.split_size == Some(0) {
            "--split-size must be at least 1".to_owned()
        } else if let Some(partitions) = self.partitions {
            return Self::check_partitions("--partitions", partitions);
        } else {
            return Ok(());
        };
        Err(Error::new(problem))
    }

    /// Refuses a number of partitions that is out of range. `name` says who asked for it.
    pub fn check_partitions(name: &str, partitions: usize) -> Result {
        match partitions {
            1..=MAX_PARTITIONS => Ok(()),
            _ => Err(Error::new(format!("{name} must be from 1 to {MAX_PARTITIONS}"))),
        }
    }

    /// What stores may use.
    pub fn resources(&self, is_driver: bool) -> Resources {
        Resources {
            threads: self.usable_threads(),
            // A record is copied several times on its way through a task.
            max_record_bytes: (self.memory / self.usable_threads() / 16).min(1024 * MIB),
            temp_dir: self.temp_dir.clone(),
            is_driver,
        }
    }

    /// The size of a split, for an input of `total` bytes.
    pub fn split_bytes(&self, total: u64) -> u64 {
        let even_share = total.div_ceil(4 * self.usable_threads() as u64);
        self.split_size.unwrap_or(even_share.clamp(4 * MIB as u64, 256 * MIB as u64))
    }

    pub(crate) fn usable_threads(&self) -> usize {
        self.threads.min(self.memory.saturating_sub(self.store_bytes.0) / self.thread_memory()).max(1)
    }

    fn thread_memory(&self) -> usize {
        MIN_THREAD_MEMORY + self.store_bytes.1
    }

    /// Of what the overheads leave, half collects pairs, a quarter keeps sorted runs off the disk,
    /// and an eighth merges them. The rest is for large records and for what the allocator keeps.
    pub(crate) fn limits(&self) -> Limits {
        let threads = self.usable_threads();
        let marks_per_run = (32 * self.partitions.unwrap_or(threads)).clamp(256, 4096);
        if self.starved {
            return Limits { collect_bytes: 0, run_bytes: 0, merge_bytes: 3 * BLOCK_BYTES, marks_per_run };
        }
        let memory = self.memory.saturating_sub(
            PROGRAM_OVERHEAD + self.store_bytes.0 + threads * (THREAD_OVERHEAD + self.store_bytes.1),
        );
        Limits {
            collect_bytes: memory / 2 / threads,
            run_bytes: memory / 4,
            merge_bytes: (memory / 8 / threads).min(256 * BLOCK_BYTES),
            marks_per_run,
        }
    }
}

/// The memory budget, divided among its uses.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// For the tables and sort buffers of one thread.
    pub collect_bytes: usize,
    /// For all runs that stay in memory.
    pub run_bytes: usize,
    /// For the read buffers of one merge.
    pub merge_bytes: usize,
    /// How finely a run is indexed, which decides how even the partitions are.
    pub marks_per_run: usize,
}
