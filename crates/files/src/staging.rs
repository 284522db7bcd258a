//! The hidden directory in which an output is made.
//!
//! Its name follows from the output's, and it holds a lock that ends with its process. So the next
//! job can tell a running job from a killed one, and takes the place of the killed.

use std::any::Any;
use std::sync::{Arc, Mutex};

use quern_core::fs::{FileSystem, FileWriter, Lease, join, split};
use quern_core::parallel::lock;
use quern_core::store::Part;
use quern_core::{Error, Result, value};
use quern_formats::Preamble;

use crate::parts::{Chunks, Written};
use crate::{listing, transfer};

/// Its name inside an output directory that exists.
pub const INSIDE: &str = "_quern";
const LOCK: &str = "lock";

pub struct Staging {
    fs: Arc<dyn FileSystem>,
    output: String,
    root: String,
    claim: Mutex<Claim>,
}

#[derive(Default)]
struct Claim {
    lock: Option<Box<dyn Any + Send>>,
    /// Directories above the output that this job made, outermost first.
    parents: Vec<String>,
}

impl Staging {
    pub fn beside(fs: &Arc<dyn FileSystem>, output: &str) -> Self {
        let (directory, name) = split(output);
        Self::at(fs, output, join(directory, &format!(".{name}.quern")))
    }

    /// For a directory that exists. It may be a mount point, and keeps its owner and permissions.
    pub fn inside(fs: &Arc<dyn FileSystem>, output: &str) -> Self {
        Self::at(fs, output, join(output, INSIDE))
    }

    fn at(fs: &Arc<dyn FileSystem>, output: &str, root: String) -> Self {
        Self { fs: fs.clone(), output: output.to_owned(), root, claim: Mutex::default() }
    }

    pub fn path(&self, name: &str) -> String {
        join(&self.root, name)
    }

    /// Takes the directory, lets `recover` look at what a killed job left, clears that, and runs
    /// `check`. After an error, nothing of this job remains.
    pub fn claim(&self, recover: impl FnOnce() -> Result, check: impl FnOnce() -> Result) -> Result {
        if let Err(error) = self.lock() {
            self.remove_parents();
            return Err(error);
        }
        // If recovery fails the directory must stay: it may hold the output's old data.
        recover().inspect_err(|_| self.unlock())?;
        let mut leftovers = self.names()?.into_iter().filter(|name| !name.starts_with(LOCK));
        let cleared = leftovers.try_for_each(|name| self.fs.remove(&self.path(&name)));
        cleared.and_then(|()| check()).or_else(|error| self.abandon_after(|| Ok(())).and(Err(error)))
    }

    fn lock(&self) -> Result {
        let mut claim = lock(&self.claim);
        let missing = listing::missing_above(&*self.fs, &self.root)?;
        if self.fs.uploads().is_none() {
            for parent in missing {
                self.fs.make_directory(parent)?;
                claim.parents.push(parent.to_owned());
            }
            self.fs.make_private_directory(&self.root)?;
        }
        claim.lock = self.fs.lock(&self.path(LOCK))?;
        match claim.lock {
            Some(_) => Ok(()),
            None => Err(Error::new(format!(
                "{} is being written already, by a running job or as another output of this one",
                self.fs.display(&self.output)
            ))),
        }
    }

    /// Whether another job has taken the directory, believing this one dead.
    fn is_lost(&self) -> Result<bool> {
        let claim = lock(&self.claim);
        let lease = claim.lock.as_ref().and_then(|lock| lock.downcast_ref::<Lease>());
        lease.map_or(Ok(false), |lease| Ok(!lease.is_held()?))
    }

    /// Must pass before anything is committed.
    pub fn check_claim(&self) -> Result {
        if self.is_lost()? {
            let cause = format!(
                "its staging directory was removed, or another job took it while this one was silent for {:?}",
                Lease::EXPIRY
            );
            return Err(Error::io("write", self.fs.display(&self.output), cause));
        }
        Ok(())
    }

    /// After a commit. If this fails the output is still right, and the next job cleans up.
    pub fn release(&self) {
        let _ = self.fs.remove(&self.root);
        self.unlock();
    }

    /// Leaves the directory to the next job.
    pub fn unlock(&self) {
        *lock(&self.claim) = Claim::default();
    }

    /// Runs `undo`, and removes all that this job made.
    pub fn abandon_after(&self, undo: impl FnOnce() -> Result) -> Result {
        let abandon = || {
            if self.is_lost()? {
                return Ok(());
            }
            undo()?;
            // Tasks that still run may add a file while a local directory is being emptied.
            let tries =
                if lock(&self.claim).lock.as_ref().is_some_and(|lock| lock.is::<Lease>()) { 1 } else { 100 };
            let removed = (1..tries).fold(self.fs.remove(&self.root), |removed, _| {
                removed.or_else(|_| self.fs.remove(&self.root))
            });
            self.remove_parents();
            removed
        };
        let abandoned = abandon();
        self.unlock();
        abandoned
    }

    pub fn names(&self) -> Result<Vec<String>> {
        Ok(self.fs.list(&self.root)?.into_iter().map(|(name, _)| name).collect())
    }

    /// Reads a small file whole.
    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        let mut whole = Vec::new();
        transfer::read(&*self.fs, &self.path(name), 0, &mut transfer::writing_to(&mut whole, name))?;
        Ok(whole)
    }

    fn remove_parents(&self) {
        for parent in std::mem::take(&mut *lock(&self.claim)).parents.iter().rev() {
            // It stays if another job has put something in it.
            let _ = self.fs.remove_empty_directory(parent);
        }
    }

    /// Starts a file that no other attempt shares.
    pub fn start_part(&self, part: Part, preamble: &Preamble) -> Result<Box<dyn Chunks>> {
        let mut file = self.create(attempt_name(part))?;
        file.write(&preamble.bytes).map(|()| file as _)
    }

    /// Writes a small file whole.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<String> {
        let mut file = self.create(name.to_owned())?;
        file.write(bytes)?;
        file.close().map(|_| self.path(name))
    }

    /// The path of a part that [`Staging::start_part`] started.
    pub fn path_of(&self, written: &Written) -> Result<String> {
        Ok(self.path(&value::decode::<String>(&written.place)?))
    }

    fn create(&self, name: String) -> Result<Box<StagedFile>> {
        let file = self.fs.create(&self.path(&name))?;
        Ok(Box::new(StagedFile { file, name, output: self.fs.display(&self.output) }))
    }
}

/// A name that no other attempt shares.
pub fn attempt_name(Part { attempt, branch, .. }: Part) -> String {
    format!(
        "attempt-{:x}-{}-{}-{}-{branch}",
        attempt.job, attempt.task.stage, attempt.task.index, attempt.number
    )
}

struct StagedFile {
    file: Box<dyn FileWriter>,
    name: String,
    output: String,
}

impl Chunks for StagedFile {
    fn write(&mut self, chunk: &[u8]) -> Result {
        self.file.write_all(chunk).map_err(|error| Error::io("write", &self.output, error))
    }

    fn close(self: Box<Self>) -> Result<Vec<u8>> {
        self.file.close()?;
        value::to_bytes(&self.name)
    }
}
