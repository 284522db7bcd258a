//! A directory of parts on an object store.
//!
//! Its uploads are completed one by one: `_SUCCESS` leaves first and arrives last, and meanwhile a
//! manifest keeps quern from reading the directory. With it the next job undoes a commit that was
//! cut short, or finishes it if it is an overwrite, since a replaced object cannot come back.

use std::collections::HashSet;
use std::io::Write;
use std::sync::{Mutex, OnceLock};

use quern_core::fs::{join, split};
use quern_core::parallel::{self, lock};
use quern_core::store::{Mode, Part};
use quern_core::{Error, Result, value};
use quern_formats::{FileFormat, Preamble};
use serde::{Deserialize, Serialize};

use super::{Sending, Sent, cancel_others, uploads};
use crate::part_files::{self, Existing, SUCCESS};
use crate::parts::{Chunks, Destination, Feeds, Written};
use crate::staging::{self, Staging};
use crate::{Location, REQUESTS_AT_ONCE};

/// Its name in staging. The number is that of its format.
pub const MANIFEST: &str = "manifest-1";

pub struct UploadedDirectory {
    location: Location,
    suffix: String,
    mode: Mode,
    feeds: Feeds,
    staging: Staging,
    first_number: OnceLock<Result<u64>>,
    arriving: Mutex<Vec<Sent>>,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    arriving: Vec<Sent>,
    leaving: Vec<String>,
    replaces_data: bool,
}

impl UploadedDirectory {
    pub fn new(location: Location, format: &FileFormat, mode: Mode, feeds: Feeds) -> Self {
        let (staging, suffix) = (Staging::inside(&location.fs, &location.path), format.part_suffix());
        Self {
            location,
            suffix,
            mode,
            feeds,
            staging,
            first_number: OnceLock::new(),
            arriving: Mutex::default(),
        }
    }

    fn path(&self, name: &str) -> String {
        join(&self.location.path, name)
    }

    /// The same in every process, since nothing is added before the commit.
    fn first_number(&self) -> Result<u64> {
        self.first_number.get_or_init(|| Ok(Existing::list(&self.location, self.mode)?.next_number())).clone()
    }

    /// An upload needs its name at the start, so that must follow from the task alone.
    fn name_of(&self, Part { attempt, branch, shuffled }: Part) -> Result<String> {
        let (first, task) = (self.first_number()?, attempt.task);
        Ok(match self.feeds {
            Feeds::One => {
                part_files::name(shuffled, &format!("{:05}", first + u64::from(task.index)), &self.suffix)
            }
            Feeds::Several => {
                let number = format!("{:05}-{:05}-{branch}", first + u64::from(task.stage), task.index);
                part_files::name(true, &number, &self.suffix)
            }
        })
    }

    fn start(&self, name: &str, label: &str, preamble: &Preamble) -> Result<Box<UploadedPart>> {
        let sending = Sending::start(&*self.location.fs, &self.staging, self.path(name), label)?;
        let mut part =
            Box::new(UploadedPart { sending, output: self.location.fs.display(&self.location.path) });
        part.write(&preamble.bytes).map(|()| part)
    }

    fn remove_all(&self, paths: Vec<String>) -> Result {
        parallel::map(REQUESTS_AT_ONCE, paths, |path| self.location.fs.remove(&path)).map(drop)
    }

    fn finish_commit(&self, Manifest { arriving, leaving, .. }: &Manifest) -> Result {
        let fs = &*self.location.fs;
        fs.remove(&self.path(SUCCESS))?;
        let complete = |sent: &Sent| uploads(fs)?.complete(&sent.path, &sent.ticket);
        parallel::map(REQUESTS_AT_ONCE, arriving.iter().collect(), complete)?;
        let arrived: HashSet<_> = arriving.iter().map(|sent| split(&sent.path).1).chain([SUCCESS]).collect();
        self.remove_all(
            leaving
                .iter()
                .filter(|name| !arrived.contains(name.as_str()))
                .map(|name| self.path(name))
                .collect(),
        )?;
        fs.create(&self.path(SUCCESS))?.close()?;
        fs.remove(&self.staging.path(MANIFEST))
    }

    fn undo_commit(&self, Manifest { arriving, leaving, .. }: &Manifest) -> Result {
        let fs = &*self.location.fs;
        // First, so that a completion which is still on its way finds nothing to complete.
        cancel_others(fs, &self.staging, &[])?;
        self.remove_all(arriving.iter().map(|sent| sent.path.clone()).collect())?;
        match leaving.iter().any(|name| name == SUCCESS) {
            true => fs.create(&self.path(SUCCESS))?.close()?,
            false => fs.remove(&self.path(SUCCESS))?,
        }
        fs.remove(&self.staging.path(MANIFEST))
    }

    fn manifest(&self) -> Result<Option<Manifest>> {
        let exists = self.location.fs.kind(&self.staging.path(MANIFEST))?.is_some();
        exists.then(|| value::decode(&self.staging.read(MANIFEST)?)).transpose()
    }

    fn recover(&self) -> Result {
        match self.manifest()? {
            Some(manifest) if manifest.replaces_data => self.finish_commit(&manifest).map_err(|error| {
                Error::new(format!(
                    "an earlier overwrite was cut short and cannot be finished: {error}; remove {} and run again",
                    self.location.fs.display(&self.location.path)
                ))
            })?,
            Some(manifest) => self.undo_commit(&manifest)?,
            None => {}
        }
        cancel_others(&*self.location.fs, &self.staging, &[])
    }
}

impl Destination for UploadedDirectory {
    fn begin(&self) -> Result {
        self.staging.claim(|| self.recover(), || self.first_number().map(drop))
    }

    fn start_part(&self, part: Part, preamble: &Preamble) -> Result<Box<dyn Chunks>> {
        Ok(self.start(&self.name_of(part)?, &staging::attempt_name(part), preamble)?)
    }

    fn prepare(&self, mut parts: Vec<(Part, Option<Written>)>, preamble: &Preamble) -> Result {
        let empty_file = |name: String| self.start(&name, &name, preamble)?.sending.finish();
        parts.retain(part_files::needs_a_file);
        let mut arriving = parallel::map(REQUESTS_AT_ONCE, parts, |(part, written)| match written {
            Some(written) => value::decode(&written.place),
            None => empty_file(self.name_of(part)?),
        })?;
        if arriving.is_empty() {
            arriving.push(empty_file(part_files::name(
                false,
                &format!("{:05}", self.first_number()?),
                &self.suffix,
            ))?);
        }
        *lock(&self.arriving) = arriving;
        Ok(())
    }

    fn commit(&self) -> Result {
        let (fs, arriving) = (&*self.location.fs, std::mem::take(&mut *lock(&self.arriving)));
        self.staging.check_claim()?;
        let existing = Existing::list(&self.location, self.mode)?;
        if self.mode == Mode::Append && existing.next_number() > self.first_number()? {
            return Err(Error::io(
                "append to",
                fs.display(&self.location.path),
                "another program has added parts meanwhile",
            ));
        }
        let manifest =
            Manifest { arriving, leaving: existing.leaving(), replaces_data: existing.replaces_data() };
        self.staging.write(MANIFEST, &value::to_bytes(&manifest)?)?;
        self.finish_commit(&manifest)?;
        // If this fails the output is still right, and the next job cleans up.
        match cancel_others(fs, &self.staging, &manifest.arriving) {
            Ok(()) => self.staging.release(),
            Err(_) => self.staging.unlock(),
        }
        Ok(())
    }

    fn abort(&self) -> Result {
        self.staging.abandon_after(|| match self.manifest()? {
            Some(manifest) if manifest.replaces_data => Err(Error::new(format!(
                "{} is partly overwritten, and quern will not read it until the job has run again",
                self.location.fs.display(&self.location.path)
            ))),
            _ => self.recover(),
        })
    }
}

struct UploadedPart {
    sending: Sending,
    output: String,
}

impl Chunks for UploadedPart {
    fn write(&mut self, chunk: &[u8]) -> Result {
        self.sending.upload.write_all(chunk).map_err(|error| Error::io("write", &self.output, error))
    }

    fn close(self: Box<Self>) -> Result<Vec<u8>> {
        value::to_bytes(&self.sending.finish()?)
    }
}
