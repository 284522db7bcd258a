//! HDFS, by its own protocols. It needs no JVM and no Hadoop installation.

mod cause;
mod cluster;
mod config;
mod namenode;
mod writer;

use std::any::Any;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, TryStreamExt};
use hdfs_native::HdfsError;
use hdfs_native::acl::FsAction;
use hdfs_native::client::FileStatus;
use quern_core::fs::{FileSystem, FileWriter, Kind, Lease, Status, Usage, kinds, split};
use quern_core::{Error, Result, Url};
use quern_net::RangeReader;

use crate::cluster::Cluster;
use crate::config::Config;
use crate::writer::Writer;

/// One HDFS, as one user.
#[derive(Clone)]
pub struct Hdfs(Arc<Cluster>);

/// `fs.defaultFS` of Hadoop's configuration on this machine, if there is one.
pub fn default_file_system() -> Result<Option<String>> {
    Ok(Config::from_environment()?.default_file_system().map(str::to_owned))
}

impl Hdfs {
    /// Connects to the NameNode or name service of `url`, or to the configured one if it names none.
    pub fn connect(url: &Url) -> Result<Self> {
        Ok(Self(Arc::new(Cluster::connect(url)?)))
    }

    /// Runs `request` on the absolute form of `path`, and words its failure.
    fn ask<T>(
        &self,
        action: &str,
        path: &str,
        request: impl AsyncFnOnce(&Cluster, &str) -> hdfs_native::Result<T>,
    ) -> Result<T> {
        let answer = self.0.network.wait(request(&self.0, &self.0.absolute(path)));
        answer.map_err(|error| Error::io(action, self.display(path), cause::of(&error)))
    }

    /// Gives `heir` the permissions and owners of the file at `path`, which it is about to replace.
    fn pass_on_rights(&self, old: &Status, path: &str, heir: &str) -> Result {
        const STICKY: u32 = 0o1000;
        self.set_permissions(heir, old.permissions.unwrap_or_default())?;
        if self.set_owner(heir, old.owner.as_deref(), old.group.as_deref()).is_ok() {
            return Ok(());
        }
        // Only a superuser can give a file away. The NameNode lets anyone else rename over it.
        let me = self.status(heir)?.and_then(|heir| heir.owner);
        let directory =
            self.status(split(&self.0.absolute(path)).0)?.filter(|directory| directory.owner != me);
        if old.owner != me && directory.and_then(|directory| directory.permissions).unwrap_or(0) & STICKY != 0
        {
            return Err(Error::io(
                "replace",
                self.display(path),
                "it is another user's, in a sticky directory",
            ));
        }
        self.ask("replace", path, async |cluster, path| {
            cluster.client.check_access(path, FsAction::Write).await
        })?;
        // Its group's rights must not go to another group.
        (self.set_owner(heir, None, old.group.as_deref()))
            .or_else(|_| self.set_permissions(heir, old.permissions.unwrap_or_default() & !0o070))
    }

    fn make_directory_with(&self, path: &str, permissions: u32) -> Result {
        self.ask("create", path, async |cluster, path| {
            cluster.repeat(async || cluster.client.mkdirs(path, permissions, false).await).await
        })
    }
}

impl FileSystem for Hdfs {
    fn kind(&self, path: &str) -> Result<Option<Kind>> {
        Ok(self.status(path)?.map(|status| status.kind))
    }

    fn list(&self, directory: &str) -> Result<Vec<(String, Kind)>> {
        self.list_statuses(directory).map(kinds)
    }

    fn open(&self, path: &str, offset: u64) -> Result<Box<dyn Read + Send>> {
        self.open_range(path, offset..u64::MAX)
    }

    fn open_range(
        &self,
        path: &str,
        Range { start: offset, end }: Range<u64>,
    ) -> Result<Box<dyn Read + Send>> {
        let file = self.ask("read", path, async |cluster, path| {
            // The NameNode does not know how long an open file's last block is.
            let is_closed = cluster.repeat(async || cluster.name_nodes.is_closed(path).await).await?;
            if is_closed { cluster.client.read(path).await.map(Some) } else { Ok(None) }
        })?;
        let Some(file) = file else {
            let cause = "it is still open for writing, so its end is not known; wait for its writer, \
                         or if that has died, run `hdfs debug recoverLease -path` on it";
            return Err(Error::io("read", self.display(path), cause));
        };
        Ok(Box::new(RangeReader::new(
            self.0.network,
            offset..end.min(file.file_length() as u64),
            move |range| {
                let stream = file.read_range_stream(range.start as usize, (range.end - range.start) as usize);
                stream.map_err(cause::as_io).boxed()
            },
        )))
    }

    fn create(&self, path: &str) -> Result<Box<dyn FileWriter>> {
        Ok(Box::new(
            self.ask("create", path, async |_, path| Writer::create(self.0.clone(), path.to_owned()).await)?,
        ))
    }

    fn concatenate(&self, target: &str, source: &str, offset: u64) -> Result {
        let mut source = BufReader::with_capacity(1 << 20, self.open(source, offset)?);
        let mut writer =
            self.ask("write", target, async |_, path| Writer::extend(self.0.clone(), path.to_owned()).await)?;
        io::copy(&mut source, &mut writer)
            .map_err(|error| Error::io("write", self.display(target), error))?;
        Box::new(writer).close()
    }

    fn make_directory(&self, path: &str) -> Result {
        self.make_directory_with(path, 0o777)
    }

    fn make_private_directory(&self, path: &str) -> Result {
        self.make_directory_with(path, 0o700)
    }

    fn remove_empty_directory(&self, path: &str) -> Result {
        self.ask("remove", path, async |cluster, path| cluster.remove(path, false).await)
    }

    fn rename(&self, from: &str, to: &str) -> Result {
        if let Some(old) = self.status(to)? {
            self.pass_on_rights(&old, to, from)?;
        }
        self.ask("write", to, async |cluster, to| cluster.rename(&cluster.absolute(from), to, true).await)
    }

    fn remove(&self, path: &str) -> Result {
        self.ask("remove", path, async |cluster, path| cluster.remove(path, true).await)
    }

    fn lock(&self, path: &str) -> Result<Option<Box<dyn Any + Send>>> {
        Ok(Lease::take(Arc::new(self.clone()), path)?.map(|lease| Box::new(lease) as _))
    }

    fn display(&self, path: &str) -> String {
        format!("{}{}", self.0.root, self.0.absolute(path))
    }

    fn status(&self, path: &str) -> Result<Option<Status>> {
        Ok(self.ask("read", path, async |cluster, path| cluster.status(path).await)?.map(describe))
    }

    fn list_statuses(&self, directory: &str) -> Result<Vec<(String, Status)>> {
        let entries =
            self.ask("list", directory, async |cluster, path| cluster.client.list_status(path, false).await)?;
        Ok(entries.into_iter().map(|entry| (split(&entry.path).1.to_owned(), describe(entry))).collect())
    }

    fn try_move(&self, from: &str, to: &str) -> Result<bool> {
        self.ask("move", from, async |cluster, from| cluster.rename(from, &cluster.absolute(to), false).await)
            .map(|()| true)
    }

    fn try_trash(&self, path: &str) -> Result<Option<String>> {
        self.ask("move to the trash", path, async |cluster, path| match cluster.client.trash(path).await {
            Err(HdfsError::TrashNotEnabled) if cluster.wants_trash => trash_by_rename(cluster, path).await,
            Err(HdfsError::TrashNotEnabled) => Ok(None),
            trashed => trashed,
        })
    }

    fn try_measure(&self, path: &str) -> Result<Option<Usage>> {
        let summary =
            self.ask("measure", path, async |cluster, path| cluster.client.get_content_summary(path).await)?;
        Ok(Some(Usage { bytes: summary.length, stored_bytes: summary.space_consumed }))
    }

    fn set_permissions(&self, path: &str, permissions: u32) -> Result {
        self.ask("change the permissions of", path, async |cluster, path| {
            cluster.repeat(async || cluster.client.set_permission(path, permissions & 0o1777).await).await
        })
    }

    fn set_owner(&self, path: &str, owner: Option<&str>, group: Option<&str>) -> Result {
        self.ask("change the owner of", path, async |cluster, path| {
            cluster.repeat(async || cluster.client.set_owner(path, owner, group).await).await
        })
    }
}

/// The driver heeds only the server's setting, while Hadoop's shell heeds the client's too.
async fn trash_by_rename(cluster: &Cluster, path: &str) -> hdfs_native::Result<Option<String>> {
    let trash = format!("{}/.Trash/", cluster.home);
    if format!("{path}/").starts_with(&trash) {
        return Ok(None);
    }
    let move_to = async |target: String| {
        cluster.repeat(async || cluster.client.mkdirs(split(&target).0, 0o700, true).await).await?;
        cluster.rename(path, &target, false).await.map(|()| Some(target))
    };
    // Something that was removed earlier may have its name, or that of a directory above it.
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    for target in [format!("{trash}Current{path}"), format!("{trash}Current{path}{now}")] {
        if let Ok(moved) = move_to(target).await {
            return Ok(moved);
        }
    }
    move_to(format!("{trash}Current/{now}{path}")).await
}

fn describe(entry: FileStatus) -> Status {
    let mut status =
        Status::from(if entry.isdir { Kind::Directory } else { Kind::File(entry.length as u64) });
    status.modified = Some(SystemTime::UNIX_EPOCH + Duration::from_millis(entry.modification_time));
    // The bits above these say that it has an ACL, or is encrypted.
    status.permissions = Some(u32::from(entry.permission) & 0o1777);
    (status.owner, status.group) = (Some(entry.owner), Some(entry.group));
    status.replication = entry.replication.filter(|_| !entry.isdir);
    status.block_bytes = entry.blocksize.filter(|&bytes| bytes > 0);
    status
}
