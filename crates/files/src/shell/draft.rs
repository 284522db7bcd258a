//! A file that appears whole or not at all.

use std::hash::{BuildHasher, RandomState};

use quern_core::Result;
use quern_core::fs::{Kind, join, split};

use super::Place;
use crate::transfer;

pub struct Draft<'a> {
    pub target: &'a Place,
    /// What was at the target when that was checked.
    pub replaces: Option<Kind>,
    /// The permissions to give it, if it must also be on disk before it appears.
    pub is_only_copy: Option<Option<u32>>,
}

impl Draft<'_> {
    /// Makes the file from what `fill` writes.
    pub fn write(&self, fill: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result) -> Result) -> Result {
        let Place { fs, path, .. } = self.target;
        let write_whole = |at: &str, permissions: Option<u32>| {
            let mut file = fs.create(at)?;
            permissions.map_or(Ok(()), |permissions| fs.set_permissions(at, permissions | 0o200))?;
            fill(&mut transfer::writing_to(&mut file, &fs.display(path)))?;
            if self.replaces.is_some() { file.close() } else { file.close_as_new() }
        };
        if fs.uploads().is_some() || self.replaces == Some(Kind::Stream) {
            return write_whole(path, None);
        }
        let path = fs.resolve(path)?;
        // Hidden, so that no job reads it.
        let draft = join(split(&path).0, &format!("._COPYING_{:x}", RandomState::new().hash_one(())));
        // Set before there is anything to read, since the file may be private.
        let permissions = match self.replaces {
            Some(_) => fs.status(&path)?.and_then(|old| old.permissions),
            None => self.is_only_copy.flatten(),
        };
        let written = write_whole(&draft, permissions).and_then(|()| {
            if self.replaces.is_some() || self.is_only_copy.is_some() {
                fs.sync(&draft)?;
            }
            permissions.map_or(Ok(()), |permissions| fs.set_permissions(&draft, permissions))?;
            if self.replaces.is_none() && fs.try_move(&draft, &path)? {
                Ok(())
            } else {
                fs.rename(&draft, &path)
            }
        });
        written.map_err(|error| {
            let _ = fs.remove(&draft);
            quern_core::Error::new(error.to_string().replace(&fs.display(&draft), &fs.display(&path)))
        })
    }
}
