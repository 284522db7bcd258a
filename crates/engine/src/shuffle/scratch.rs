//! Where runs are kept.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use quern_core::{Error, Result};

use crate::memory::Pool;
use crate::settings::Limits;
use crate::{Monitor, Settings};

/// The memory and the disk that all shuffles of a job share.
pub struct Scratch {
    pub limits: Limits,
    pub pool: Pool,
    pub monitor: Arc<Monitor>,
    temp_dir: PathBuf,
    spilled_bytes: AtomicU64,
}

impl Scratch {
    pub fn new(settings: &Settings, monitor: Arc<Monitor>) -> Self {
        let limits = settings.limits();
        let (pool, temp_dir) = (Pool::new(limits.run_bytes), settings.temp_dir.clone());
        Self { limits, pool, monitor, temp_dir, spilled_bytes: AtomicU64::new(0) }
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.spilled_bytes.load(Relaxed)
    }

    pub fn error(&self, action: &str, cause: impl std::fmt::Display) -> Error {
        let place = format_args!("a spill in {}", self.temp_dir.display());
        Error::io(action, place, format_args!("{cause}; choose another place with --temp-dir"))
    }
}

/// A file for runs, made when the first block is written. It has no name, so the system removes
/// it however the process ends.
pub struct SpillFile {
    pub scratch: Arc<Scratch>,
    pub(super) file: OnceLock<File>,
    len: AtomicU64,
}

impl SpillFile {
    pub fn new(scratch: &Arc<Scratch>) -> Arc<Self> {
        Arc::new(Self { scratch: scratch.clone(), file: OnceLock::new(), len: AtomicU64::new(0) })
    }

    pub fn len(&self) -> u64 {
        self.len.load(Relaxed)
    }

    /// Only one run may be written at a time, and none while the file is read.
    pub fn append(&self, bytes: &[u8]) -> Result {
        let written = match self.file.get() {
            Some(file) => Ok(file),
            None => tempfile::tempfile_in(&self.scratch.temp_dir).map(|file| self.file.get_or_init(|| file)),
        }
        .and_then(|mut file| io::Write::write_all(&mut file, bytes));
        self.len.fetch_add(bytes.len() as u64, Relaxed);
        self.scratch.spilled_bytes.fetch_add(bytes.len() as u64, Relaxed);
        written.map_err(|error| self.scratch.error("write", error))
    }

    pub fn read(&self, offset: u64, buffer: &mut [u8]) -> Result {
        let file = self.file.get().ok_or_else(|| io::ErrorKind::UnexpectedEof.into());
        file.and_then(|file| read_at(file, buffer, offset)).map_err(|error| self.scratch.error("read", error))
    }
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let read = std::os::windows::fs::FileExt::seek_read(file, buffer, offset)?;
    if read == buffer.len() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
