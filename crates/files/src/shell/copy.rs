//! Copies, moves and merges files.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use quern_core::fs::Kind;
use quern_core::{Error, Result, parallel};

use super::draft::Draft;
use super::tree::{self, Step};
use super::{Entry, Place};
use crate::{REQUESTS_AT_ONCE, listing, transfer};

/// Copies, moves and merges files, within and between file systems. Each file appears whole or not
/// at all, and if one would replace another unasked, nothing is written.
#[derive(Clone, Default)]
#[must_use]
pub struct Copier {
    replaces: bool,
    stop: Arc<AtomicBool>,
}

impl Copier {
    /// One that replaces nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether a copy or merge may replace a file. A move never does.
    pub fn replace(self, replaces: bool) -> Self {
        Self { replaces, ..self }
    }

    /// Makes it give up, and remove what is half written, when `flag` is raised.
    pub fn stop_on(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop: flag, ..self }
    }

    /// Copies files and whole directories: into `target` if that is a directory, or else one of
    /// them to `target` itself. Links are followed.
    pub fn copy(&self, sources: &[Place], target: &Place) -> Result {
        let steps = tree::with_all_below(tree::tops(sources, target)?)?;
        steps.iter().try_for_each(|step| self.check_vacant(&step.target, step.replaces))?;
        self.carry_out(&steps, false)
    }

    /// As [`Copier::copy`], and removes the sources. That is a rename where one is possible.
    pub fn move_to(&self, sources: &[Place], target: &Place) -> Result {
        let tops = tree::tops(sources, target)?;
        if let Some(Step { target, .. }) = tops.iter().find(|top| top.replaces.is_some()) {
            return Err(target.cannot("write", "it exists, and a move replaces nothing; remove it first"));
        }
        for top in tops {
            let (from, to) = (&top.source.place, &top.target);
            if top.source.status.kind == Kind::Stream && !top.source.status.is_link {
                return Err(from.cannot("move", "it is a stream; copy it"));
            }
            if !(is_same_file_system(from, to) && from.fs.try_move(from.bare_path(), &to.path)?) {
                let steps = tree::with_all_below(vec![top])?;
                self.carry_out(&steps, true)?;
                remove_sources(&steps)?;
            }
        }
        Ok(())
    }

    /// Joins into one file all that a job would read from `sources`, with `ending` after each.
    /// Empty files are left out if `skips_empty`.
    pub fn merge(&self, sources: &[Place], target: &Place, ending: &[u8], skips_empty: bool) -> Result {
        let replaces = target.fs.kind(&target.path)?;
        match replaces {
            Some(Kind::Directory) => return Err(target.cannot("write", "it is a directory; name a file")),
            Some(_) => self.check_vacant(target, replaces)?,
            None => target.check_parent()?,
        }
        let mut files = Vec::new();
        for source in sources {
            let found = listing::files(&*source.fs, &source.path)?.into_iter();
            files.extend(
                found
                    .filter(|(_, kind)| !skips_empty || *kind != Kind::File(0))
                    .map(|(path, _)| source.at(path)),
            );
        }
        Draft { target, replaces, is_only_copy: None }.write(|write| {
            files.iter().try_for_each(|file| self.read(file, write).and_then(|()| write(ending)))
        })
    }

    fn check_vacant(&self, target: &Place, there: Option<Kind>) -> Result {
        match there {
            Some(Kind::File(_)) if !self.replaces => {
                Err(target.cannot("write", "it exists; add -f to replace it"))
            }
            _ => Ok(()),
        }
    }

    fn carry_out(&self, steps: &[Step], is_move: bool) -> Result {
        let (directories, files): (Vec<_>, _) =
            steps.iter().partition(|step| step.source.status.kind == Kind::Directory);
        for Step { source, target, .. } in directories.iter().filter(|step| step.replaces.is_none()) {
            self.check_stop()?;
            target.fs.make_directory(&target.path)?;
            if let Some(permissions) =
                source.status.permissions.filter(|_| is_move && target.fs.uploads().is_none())
            {
                target.fs.set_permissions(&target.path, permissions | 0o700)?;
            }
        }
        let copy_file = |Step { source, target, replaces, .. }: &Step| {
            self.check_stop()?;
            let from = &source.place;
            if is_same_file_system(from, target) && from.fs.uploads().is_some() {
                // A server's copy takes no condition, so look again just before it.
                if replaces.is_none() && target.exists()? {
                    return Err(target.cannot("write", "another program has written it meanwhile"));
                }
                if from.fs.try_copy(&from.path, &target.path)? {
                    return Ok(());
                }
            }
            let is_only_copy = is_move.then_some(source.status.permissions);
            Draft { target, replaces: *replaces, is_only_copy }.write(|write| self.read(from, write))
        };
        parallel::map(REQUESTS_AT_ONCE, files, copy_file).map(drop)
    }

    fn read(&self, file: &Place, write: &mut dyn FnMut(&[u8]) -> Result) -> Result {
        transfer::read(&*file.fs, &file.path, 0, &mut |bytes| self.check_stop().and_then(|()| write(bytes)))?;
        // Ctrl-C also ends the program that feeds a pipe, which then looks complete.
        self.check_stop()
    }

    fn check_stop(&self) -> Result {
        if self.stop.load(Ordering::Relaxed) { Err(Error::new("interrupted")) } else { Ok(()) }
    }
}

fn is_same_file_system(a: &Place, b: &Place) -> bool {
    a.fs.display("/") == b.fs.display("/")
}

/// Removes what was copied and no more, so that a file which has come or changed meanwhile stays.
fn remove_sources(steps: &[Step]) -> Result {
    let sources = steps.iter().rev().filter(|step| !step.is_behind_link).map(|step| &step.source);
    let (directories, files): (Vec<_>, _) =
        sources.partition(|it| it.status.kind == Kind::Directory && !it.status.is_link);
    let remove = |Entry { place, status: copied }: &Entry| {
        // An object's own time is in whole seconds, and a listing's is finer.
        let slack = Duration::from_secs(place.fs.uploads().is_some().into());
        let now = place.entry()?.status;
        if now.kind != copied.kind || now.modified > copied.modified.map(|time| time + slack) {
            return Err(place
                .cannot("move", "it changed while it was copied, so it stays, and the copy is out of date"));
        }
        place.fs.remove(place.bare_path())
    };
    parallel::map(REQUESTS_AT_ONCE, files, remove)?;
    directories
        .iter()
        .try_for_each(|directory| directory.place.fs.remove_empty_directory(&directory.place.path))
}
