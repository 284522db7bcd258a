//! A lock made of plain files, for servers that have none which ends with its process.
//!
//! Each contender writes a file of its own and then lists the others, so at most one finds itself
//! alone. The holder rewrites its file every few seconds. Ages are differences between two times of
//! the server, so no client's clock matters.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::{FileSystem, join, split};
use crate::{Error, Result};

const RENEWAL: Duration = Duration::from_secs(5);

/// A lock that ends when it is dropped, or soon after its process dies.
pub struct Lease {
    fs: Arc<dyn FileSystem>,
    path: String,
    renewer: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Lease {
    /// How long a lease outlives its process, as other machines see it. Its own sees at once.
    pub const EXPIRY: Duration = Duration::from_secs(30);

    /// Takes the lease, with files whose paths start with `path`. Gives `None` if another holds it.
    /// `fs` must know when files were modified.
    pub fn take(fs: Arc<dyn FileSystem>, path: &str) -> Result<Option<Self>> {
        let (directory, name) = split(path);
        let (prefix, machine) = (format!("{name}-"), machine());
        let (process, unique) = (std::process::id(), RandomState::new().hash_one(()));
        let own_name = format!("{prefix}{}-{process}-{unique:x}", machine.as_deref().unwrap_or("unknown"));
        let mut lease = Self { fs, path: join(directory, &own_name), renewer: None };
        touch(&*lease.fs, &lease.path)?;

        let mut others = lease.fs.list_statuses(directory)?;
        let now = others.iter().find(|(name, _)| *name == own_name).and_then(|(_, status)| status.modified);
        others.retain(|(name, _)| name.starts_with(&prefix) && *name != own_name);
        for (name, status) in others {
            let age = now.zip(status.modified).and_then(|(now, then)| now.duration_since(then).ok());
            if age.is_none_or(|age| age < Self::EXPIRY)
                && !has_died(&name[prefix.len()..], machine.as_deref())
            {
                return Ok(None);
            }
            lease.fs.remove(&join(directory, &name))?;
        }
        lease.start_renewing()?;
        Ok(Some(lease))
    }

    /// Whether nobody has taken it over, as happens to a process that was frozen for too long.
    pub fn is_held(&self) -> Result<bool> {
        Ok(self.fs.kind(&self.path)?.is_some())
    }

    fn start_renewing(&mut self) -> Result {
        let (fs, path, (stop, stopped)) = (self.fs.clone(), self.path.clone(), mpsc::channel());
        let renew = move || {
            while stopped.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
                // A failure here fails the job's own requests too, or is over by the next turn.
                if fs.kind(&path).is_ok_and(|kind| kind.is_some()) {
                    let _ = touch(&*fs, &path);
                }
            }
        };
        let thread = thread::Builder::new().spawn(renew);
        self.renewer = Some((stop, thread.map_err(|error| Error::io("renew", &self.path, error))?));
        Ok(())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.renewer.take() {
            drop(stop);
            let _ = thread.join();
        }
        // If it stays, it expires.
        let _ = self.fs.remove(&self.path);
    }
}

fn touch(fs: &dyn FileSystem, path: &str) -> Result {
    fs.create(path)?.close()
}

/// The same for two processes only if each can see in `/proc` whether the other lives.
#[cfg(target_os = "linux")]
fn machine() -> Option<String> {
    use std::os::unix::fs::MetadataExt;
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let (namespace, user) =
        (std::fs::metadata("/proc/self/ns/pid").ok()?, std::fs::metadata("/proc/self").ok()?);
    let sees_own_number = std::fs::read_link("/proc/self").ok()? == *std::process::id().to_string();
    sees_own_number.then(|| format!("{}.{}.{}", boot.trim().replace('-', ""), namespace.ino(), user.uid()))
}

#[cfg(not(target_os = "linux"))]
fn machine() -> Option<String> {
    None
}

fn has_died(holder: &str, own_machine: Option<&str>) -> bool {
    let mut fields = holder.split('-');
    fields.next() == own_machine
        && fields
            .next()
            .is_some_and(|process| matches!(std::fs::exists(format!("/proc/{process}")), Ok(false)))
}
