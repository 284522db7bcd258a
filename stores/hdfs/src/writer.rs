//! Writes a file, and goes on where `hdfs-native` gives up.
//!
//! The driver mends a pipeline that breaks inside a block, but fails if a new block is placed on a
//! DataNode that has just died, which the NameNode goes on doing for ten minutes. So the bytes that
//! may not have arrived are kept, and are sent again to another file. The NameNode joins these
//! segments at the end, without moving data.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hdfs_native::{HdfsError, Result, WriteOptions};
use quern_core::Error;
use quern_core::fs::{FileWriter, join, split};

use crate::cause;
use crate::cluster::Cluster;

/// The driver has at most 200 packets of 64 KiB on their way.
const KEPT_BYTES: u64 = 14 << 20;
const MAX_FAILURES_IN_A_ROW: u32 = 40;
/// After this many, fewer replicas are asked for, since every placement may hold the dead DataNode.
const FAILURES_FOR_A_REPLICA: u32 = 10;
const LEASE_RECOVERY_POLLS: u32 = 15;
/// Asking again restarts a recovery, so it must have had a DataNode's heartbeat to finish in.
const LEASE_RECOVERY_PAUSE: Duration = Duration::from_secs(4);

pub struct Writer {
    cluster: Arc<Cluster>,
    path: String,
    /// The closed files, in order, that are to become `path`.
    segments: Vec<String>,
    segment: String,
    file: Option<hdfs_native::file::FileWriter>,
    /// The last bytes given to `segment`, and how many came before them.
    kept: VecDeque<Bytes>,
    kept_bytes: u64,
    dropped_bytes: u64,
    failures_in_a_row: u32,
}

impl Writer {
    pub async fn create(cluster: Arc<Cluster>, path: String) -> Result<Self> {
        let mut writer = Self::new(cluster, path.clone(), Vec::new(), path);
        writer.start_segment(WriteOptions::default()).await.map(|()| writer)
    }

    /// Adds a segment to a file that is closed. Appending could not get past a dead DataNode.
    pub async fn extend(cluster: Arc<Cluster>, path: String) -> Result<Self> {
        let is_empty = cluster.client.get_file_info(&path).await?.length == 0;
        let segments = if is_empty { Vec::new() } else { vec![path.clone()] };
        let mut writer = Self::new(cluster, path.clone(), segments, segment_beside(&path));
        writer.start_segment(WriteOptions::default()).await.map(|()| writer)
    }

    fn new(cluster: Arc<Cluster>, path: String, segments: Vec<String>, segment: String) -> Self {
        let kept = VecDeque::new();
        Self {
            cluster,
            path,
            segments,
            segment,
            file: None,
            kept,
            kept_bytes: 0,
            dropped_bytes: 0,
            failures_in_a_row: 0,
        }
    }

    async fn start_segment(&mut self, options: WriteOptions) -> Result<()> {
        let (options, cluster) = (options.overwrite(true).create_parent(false), &self.cluster);
        self.file =
            Some(cluster.repeat(async || cluster.client.create(&self.segment, &options).await).await?);
        Ok(())
    }

    fn file(&mut self) -> Result<&mut hdfs_native::file::FileWriter> {
        self.file.as_mut().ok_or_else(|| HdfsError::OperationFailed("an earlier write failed".to_owned()))
    }

    async fn send(&mut self, bytes: Bytes) -> Result<()> {
        while let Some(oldest) =
            self.kept.pop_front_if(|oldest| self.kept_bytes - oldest.len() as u64 >= KEPT_BYTES)
        {
            self.kept_bytes -= oldest.len() as u64;
            self.dropped_bytes += oldest.len() as u64;
        }
        self.kept_bytes += bytes.len() as u64;
        self.kept.push_back(bytes.clone());
        match self.file()?.write_bytes(bytes).await {
            Ok(_) => Ok(()),
            Err(error) => self.recover(error).await,
        }
    }

    async fn recover(&mut self, mut error: HdfsError) -> Result<()> {
        let mut replication = None;
        loop {
            self.file = None;
            // A quota, a permission or a deleted file will be the same next time.
            if !matches!(error, HdfsError::IOError(_) | HdfsError::DataTransferError(_)) {
                return Err(error);
            }
            let usual =
                self.cluster.client.get_file_info(self.segments.first().unwrap_or(&self.path)).await?;
            self.failures_in_a_row += 1;
            if !self.salvage().await? || self.failures_in_a_row > MAX_FAILURES_IN_A_ROW {
                let cause =
                    format!("no DataNode takes its blocks: {}; {}", cause::of(&error), cause::BY_NAME);
                return Err(io::Error::other(cause).into());
            }
            let usual = *replication.get_or_insert(usual.replication.unwrap_or(1));
            let replicas = usual.saturating_sub(self.failures_in_a_row / FAILURES_FOR_A_REPLICA).max(1);
            self.segment = segment_beside(&self.path);
            self.start_segment(WriteOptions::default().replication(replicas)).await?;
            match self.resend().await {
                Ok(()) => return Ok(()),
                Err(next) => error = next,
            }
        }
    }

    /// Closes the broken segment, and keeps only the bytes that it lacks. Says whether all are at hand.
    async fn salvage(&mut self) -> Result<bool> {
        let Self { cluster, segment, .. } = self;
        if self.dropped_bytes == 0 {
            // The first stays until it is replaced, since it knows the usual replication.
            return if *segment == self.path {
                Ok(true)
            } else {
                cluster.remove(segment, false).await.map(|()| true)
            };
        }
        let Some(mut surplus) =
            close_broken(cluster, segment).await?.and_then(|len| len.checked_sub(self.dropped_bytes))
        else {
            return Ok(false);
        };
        while let Some(oldest) = self.kept.front_mut().filter(|_| surplus > 0) {
            let stored = oldest.split_to(oldest.len().min(surplus as usize)).len() as u64;
            (surplus, self.kept_bytes) = (surplus - stored, self.kept_bytes - stored);
            self.kept.pop_front_if(|oldest| oldest.is_empty());
        }
        self.segments.push(self.segment.clone());
        (self.dropped_bytes, self.failures_in_a_row) = (0, 0);
        Ok(surplus == 0)
    }

    async fn resend(&mut self) -> Result<()> {
        for bytes in self.kept.clone() {
            self.file()?.write_bytes(bytes).await?;
        }
        Ok(())
    }

    async fn finish(&mut self) -> Result<()> {
        while let Err(error) = self.file()?.close().await {
            self.recover(error).await?;
        }
        let (cluster, path) = (self.cluster.clone(), &self.path);
        if self.segment == *path {
            return Ok(());
        }
        match self.kept_bytes {
            0 => cluster.remove(&self.segment, false).await?,
            _ => self.segments.push(self.segment.clone()),
        }
        let Some((first, rest)) = self.segments.split_first() else { return Ok(()) };
        if first != path {
            let usual = cluster.client.get_file_info(path).await?.replication.unwrap_or(1);
            cluster.repeat(async || cluster.client.set_replication(first, usual).await).await?;
            cluster.rename(first, path, true).await?;
        }
        if let Some(second) = rest.first() {
            cluster.consume(second, async || cluster.name_nodes.concatenate(path, rest).await).await?;
        }
        self.segments.clear();
        self.segment.clone_from(path);
        Ok(())
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (network, bytes) = (self.cluster.network, &bytes[..bytes.len().min(1 << 20)]);
        network.wait(self.send(Bytes::copy_from_slice(bytes))).map(|()| bytes.len()).map_err(cause::as_io)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWriter for Writer {
    fn close(mut self: Box<Self>) -> quern_core::Result {
        let closed = self.cluster.network.wait(self.finish());
        closed.map_err(|error| {
            Error::io("write", format_args!("{}{}", self.cluster.root, self.path), cause::of(&error))
        })
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        for segment in self.segments.iter().chain([&self.segment]).filter(|segment| **segment != self.path) {
            let _ = self.cluster.network.wait(self.cluster.remove(segment, false));
        }
    }
}

/// Has the NameNode close a file whose writer has failed, and returns its length.
async fn close_broken(cluster: &Cluster, path: &str) -> Result<Option<u64>> {
    for _ in 0..LEASE_RECOVERY_POLLS {
        cluster.repeat(async || cluster.client.recover_lease(path).await).await?;
        for _ in 0..40 {
            if cluster.repeat(async || cluster.name_nodes.is_closed(path).await).await? {
                return Ok(Some(cluster.client.get_file_info(path).await?.length as u64));
            }
            tokio::time::sleep(LEASE_RECOVERY_PAUSE / 40).await;
        }
    }
    Ok(None)
}

fn segment_beside(path: &str) -> String {
    join(split(path).0, &format!(".segment-{:x}", RandomState::new().hash_one(())))
}
