//! Sends an object in parts, several at a time.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};

use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path;
use object_store::{Attribute, Attributes, GetOptions, ObjectStore, ObjectStoreExt, PutMode, PutPayload};
use quern_core::fs::{FileSystem, FileWriter, Upload, Uploads};
use quern_core::{Error, Result, value};
use quern_net::Pending;
use serde::{Deserialize, Serialize};

use crate::{S3, cause};

const FIRST_PART_BYTES: usize = 8 << 20;
/// An object has at most 10,000 parts, so they double in size after this many. That allows 8 TB.
const PARTS_OF_A_SIZE: usize = 1000;
const PARTS_UNDER_WAY: usize = 3;

#[derive(Default, Serialize, Deserialize)]
struct Ticket {
    upload: String,
    /// Stored with the object, so that a completion whose answer was lost can be recognised.
    mark: String,
    parts: Vec<String>,
}

pub struct Writer {
    s3: S3,
    path: String,
    key: Path,
    /// From when the server knows of the upload until it is handed on.
    ticket: Option<Ticket>,
    under_way: VecDeque<Pending<PartId>>,
    parts_sent: usize,
    part: Vec<u8>,
}

fn mark_attribute() -> Attribute {
    Attribute::Metadata("quern-upload".into())
}

impl Writer {
    pub fn new(s3: &S3, path: &str) -> Result<Self> {
        let (s3, key, path) = (s3.clone(), s3.key(path)?, path.to_owned());
        Ok(Self { s3, path, key, ticket: None, under_way: VecDeque::new(), parts_sent: 0, part: Vec::new() })
    }

    fn ticket(&mut self) -> io::Result<&mut Ticket> {
        let ticket = match self.ticket.take() {
            Some(ticket) => ticket,
            None => {
                let mark = format!("{:x}", RandomState::new().hash_one(()));
                let attributes = Attributes::from_iter([(mark_attribute(), mark.clone())]);
                let started = self.s3.store.create_multipart_opts(&self.key, attributes.into());
                Ticket {
                    upload: self.s3.network.wait(started).map_err(cause::as_io)?,
                    mark,
                    parts: Vec::new(),
                }
            }
        };
        Ok(self.ticket.insert(ticket))
    }

    fn part_bytes(&self) -> usize {
        FIRST_PART_BYTES << (self.parts_sent / PARTS_OF_A_SIZE).min(9)
    }

    fn send_part(&mut self) -> io::Result<()> {
        self.wait_until_under_way(PARTS_UNDER_WAY - 1)?;
        let upload = self.ticket()?.upload.clone();
        let (store, key, index, part) =
            (self.s3.store.clone(), self.key.clone(), self.parts_sent, std::mem::take(&mut self.part));
        let send =
            async move { store.put_part(&key, &upload, index, part.into()).await.map_err(cause::as_io) };
        self.under_way.push_back(self.s3.network.spawn(send));
        self.parts_sent += 1;
        Ok(())
    }

    fn wait_until_under_way(&mut self, parts: usize) -> io::Result<()> {
        while let Some(oldest) = (self.under_way.len() > parts).then(|| self.under_way.pop_front()).flatten()
        {
            let part = oldest.wait()?;
            self.ticket()?.parts.push(part.content_id);
        }
        Ok(())
    }

    fn send_rest(&mut self) -> Result<Vec<u8>> {
        let is_due = !self.part.is_empty() || self.parts_sent == 0;
        let sent = if is_due { self.send_part() } else { Ok(()) }.and_then(|()| self.wait_until_under_way(0));
        sent.map_err(|error| self.cannot_write(error))?;
        match &self.ticket {
            Some(ticket) if ticket.parts.len() == self.parts_sent => value::to_bytes(ticket),
            _ => Err(self.cannot_write("an earlier write failed")),
        }
    }

    fn show(&mut self, may_replace: bool) -> Result {
        let ticket = self.ticket.is_some().then(|| self.send_rest()).transpose()?;
        // Only a single request can be made conditional, and some servers ignore the condition.
        if !may_replace && self.s3.kind(&self.path)?.is_some() {
            return Err(self.cannot_write(cause::TAKEN));
        }
        if let Some(ticket) = ticket {
            return self.s3.complete(&self.path, &ticket).map(|()| self.ticket = None);
        }
        let whole = PutPayload::from(std::mem::take(&mut self.part));
        let mode = if may_replace { PutMode::Overwrite } else { PutMode::Create };
        self.s3.ask("write", &self.path, async |store, key| {
            match store.put_opts(key, whole.clone(), mode.into()).await {
                Err(error) if cause::is_unimplemented(&error) => store.put(key, whole).await.map(drop),
                put => put.map(drop),
            }
        })
    }

    fn cannot_write(&self, cause: impl std::fmt::Display) -> Error {
        self.s3.cannot("write", &self.path, cause)
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.part.len() == self.part_bytes() {
            self.send_part()?;
            self.part.reserve_exact(self.part_bytes());
        }
        let len = bytes.len().min(self.part_bytes() - self.part.len());
        self.part.extend_from_slice(&bytes[..len]);
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWriter for Writer {
    fn close(mut self: Box<Self>) -> Result {
        self.show(true)
    }

    fn close_as_new(mut self: Box<Self>) -> Result {
        self.show(false)
    }
}

impl Upload for Writer {
    fn id(&self) -> &str {
        self.ticket.as_ref().map_or("", |ticket| &ticket.upload)
    }

    fn finish(mut self: Box<Self>) -> Result<Vec<u8>> {
        self.send_rest().inspect(|_| self.ticket = None)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // A part that arrives after the cancellation would be kept, and paid for.
        self.under_way.drain(..).for_each(|part| drop(part.wait()));
        if let Some(ticket) = &self.ticket {
            let _ = self.s3.cancel(&self.path, &ticket.upload);
        }
    }
}

impl Uploads for S3 {
    fn start(&self, path: &str) -> Result<Box<dyn Upload>> {
        let mut writer = Writer::new(self, path)?;
        writer.ticket().map(drop).map_err(|error| writer.cannot_write(error))?;
        Ok(Box::new(writer))
    }

    fn complete(&self, path: &str, ticket: &[u8]) -> Result {
        let Ticket { upload, mark, parts } = value::decode(ticket)?;
        let parts = parts.into_iter().map(|content_id| PartId { content_id }).collect();
        self.ask("write", path, async |store, key| {
            let Err(error) = store.complete_multipart(key, &upload, parts).await else { return Ok(()) };
            let there = store.get_opts(key, GetOptions::new().with_head(true)).await;
            let is_done =
                there.is_ok_and(|it| it.attributes.get(&mark_attribute()).is_some_and(|it| **it == mark));
            if is_done { Ok(()) } else { Err(error) }
        })
    }

    fn cancel(&self, path: &str, id: &str) -> Result {
        self.ask("cancel the upload of", path, async |store, key| {
            match store.abort_multipart(key, &id.to_owned()).await {
                Err(object_store::Error::NotFound { .. }) => Ok(()),
                cancelled => cancelled,
            }
        })
    }
}
