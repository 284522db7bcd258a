//! An output that is a directory of parts and `_SUCCESS`, as Hadoop writes it.
//!
//! A new directory appears by one rename. Into one that exists, files are moved one by one:
//! `_SUCCESS` leaves first and arrives last, and a journal lets the next job undo a commit that was
//! cut short. Until then quern refuses to read the directory.

use std::collections::HashSet;

use quern_core::Result;
use quern_core::fs::{FileSystem, join};
use quern_core::store::{Mode, Part};
use quern_formats::{FileFormat, Preamble};

use crate::Location;
use crate::part_files::{self, Existing, SUCCESS};
use crate::parts::{Chunks, Destination, Written};
use crate::staging::{self, Staging};

// In staging: the files to come, the files that made way, and the names of all files to come.
const NEW: &str = "new";
const OLD: &str = "old";
const JOURNAL: &str = "journal";

pub struct Directory {
    location: Location,
    suffix: String,
    mode: Mode,
    exists: bool,
    staging: Staging,
}

/// Whether some but not all of a job's files have been moved into `directory`.
pub fn is_half_committed(fs: &dyn FileSystem, directory: &str) -> Result<bool> {
    let exists = |name: &str| Ok(fs.kind(&join(&join(directory, staging::INSIDE), name))?.is_some());
    exists(JOURNAL).and_then(|has_journal| Ok(has_journal && exists(&join(NEW, SUCCESS))?))
}

impl Directory {
    pub fn new(location: Location, format: &FileFormat, mode: Mode, exists: bool) -> Self {
        let staging = if exists { Staging::inside } else { Staging::beside }(&location.fs, &location.path);
        Self { location, suffix: format.part_suffix(), mode, exists, staging }
    }

    fn names_in(&self, directory: &str) -> Result<Vec<String>> {
        Ok(self.location.fs.list(directory)?.into_iter().map(|(name, _)| name).collect())
    }

    fn existing(&self) -> Result<Existing> {
        if self.exists { Existing::list(&self.location, self.mode) } else { Ok(Existing::nothing(self.mode)) }
    }

    fn move_all(&self, names: &[String], from: &str, to: &str) -> Result {
        names.iter().try_for_each(|name| self.location.fs.rename(&join(from, name), &join(to, name)))
    }

    fn commit_into_existing(&self) -> Result {
        let (fs, path) = (&self.location.fs, &self.location.path);
        let leaving = self.existing()?.leaving();
        let mut arriving = self.names_in(&self.staging.path(NEW))?;
        arriving.sort_by_key(|name| name == SUCCESS);

        fs.make_directory(&self.staging.path(OLD))?;
        fs.rename(
            &self.staging.write("journal.draft", arriving.join("\n").as_bytes())?,
            &self.staging.path(JOURNAL),
        )?;
        self.move_all(&leaving, path, &self.staging.path(OLD))?;
        self.move_all(&arriving, &self.staging.path(NEW), path)
    }

    /// Undoes a commit that was cut short. If this is cut short too, it can run again.
    fn roll_back(&self) -> Result {
        let (fs, path) = (&self.location.fs, &self.location.path);
        if !self.exists || !is_half_committed(&**fs, path)? {
            return Ok(());
        }
        let arriving = String::from_utf8_lossy(&self.staging.read(JOURNAL)?).into_owned();
        let waiting: HashSet<_> = self.names_in(&self.staging.path(NEW))?.into_iter().collect();
        let arrived: Vec<_> =
            arriving.lines().filter(|name| !waiting.contains(*name)).map(str::to_owned).collect();
        self.move_all(&arrived, path, &self.staging.path(NEW))?;
        let mut returning = self.names_in(&self.staging.path(OLD))?;
        returning.sort_by_key(|name| name == SUCCESS);
        self.move_all(&returning, &self.staging.path(OLD), path)?;
        fs.remove(&self.staging.path(JOURNAL))
    }
}

impl Destination for Directory {
    fn begin(&self) -> Result {
        self.staging.claim(|| self.roll_back(), || self.existing().map(drop))
    }

    fn start_part(&self, part: Part, preamble: &Preamble) -> Result<Box<dyn Chunks>> {
        self.staging.start_part(part, preamble)
    }

    fn prepare(&self, mut parts: Vec<(Part, Option<Written>)>, preamble: &Preamble) -> Result {
        let fs = &self.location.fs;
        let existing = self.existing()?;
        let (first_number, shuffled) = (existing.next_number(), parts.iter().any(|(part, _)| part.shuffled));
        parts.retain(part_files::needs_a_file);
        let mut files: Vec<_> = parts.into_iter().map(|(_, written)| written).collect();
        files.extend(files.is_empty().then_some(None));
        let digits = (first_number + files.len() as u64 - 1).to_string().len().max(5);

        fs.make_directory(&self.staging.path(NEW))?;
        for (number, written) in (first_number..).zip(files) {
            let name = join(NEW, &part_files::name(shuffled, &format!("{number:0digits$}"), &self.suffix));
            match written {
                Some(written) => fs.rename(&self.staging.path_of(&written)?, &self.staging.path(&name))?,
                None => drop(self.staging.write(&name, &preamble.bytes)?),
            }
            // A power failure must not take both the old data and the new.
            if existing.replaces_data() {
                fs.sync(&self.staging.path(&name))?;
            }
        }
        self.staging.write(&join(NEW, SUCCESS), &[]).map(drop)
    }

    fn commit(&self) -> Result {
        self.staging.check_claim()?;
        match self.exists {
            true => self.commit_into_existing(),
            false => self.location.fs.rename(&self.staging.path(NEW), &self.location.path),
        }
        .map(|()| self.staging.release())
    }

    fn abort(&self) -> Result {
        self.staging.abandon_after(|| self.roll_back())
    }
}
