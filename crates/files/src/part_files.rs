//! The names in an output directory, as Hadoop gives them, and what each mode allows to be there.

use std::collections::HashSet;

use quern_core::fs::Kind;
use quern_core::store::{Mode, Part};
use quern_core::{Error, Result};

use crate::Location;
use crate::listing::is_hidden;
use crate::parts::{self, Written};

pub const SUCCESS: &str = "_SUCCESS";

/// What an output directory holds before a commit.
pub struct Existing {
    mode: Mode,
    names: Vec<String>,
}

impl Existing {
    pub fn nothing(mode: Mode) -> Self {
        Self { mode, names: Vec::new() }
    }

    /// Fails if `mode` does not allow for what is there.
    pub fn list(Location { fs, path, .. }: &Location, mode: Mode) -> Result<Self> {
        let entries = fs.list(path)?;
        let mut data = entries.iter().filter(|(name, _)| !is_hidden(name)).peekable();
        if mode == Mode::Create && data.peek().is_some() {
            return Err(parts::not_empty(&fs.display(path)));
        }
        match data.find(|(name, kind)| !name.starts_with("part-") || *kind == Kind::Directory) {
            // A slip of the finger must not empty somebody's home directory.
            Some((name, _)) if mode == Mode::Overwrite => Err(Error::new(format!(
                "{} holds `{name}`, which is no job's part file, so it is not overwritten; empty it yourself",
                fs.display(path)
            ))),
            _ => Ok(Self { mode, names: entries.into_iter().map(|(name, _)| name).collect() }),
        }
    }

    pub fn replaces_data(&self) -> bool {
        self.mode == Mode::Overwrite && self.names.iter().any(|name| !is_hidden(name))
    }

    /// The number of the first new part.
    pub fn next_number(&self) -> u64 {
        let kept = self.names.iter().filter(|_| self.mode == Mode::Append);
        kept.filter_map(|name| part_number(name)).max().map_or(0, |last| last + 1)
    }

    /// The files that make way for the new ones, `_SUCCESS` first.
    pub fn leaving(&self) -> Vec<String> {
        let data = self.names.iter().filter(|name| self.mode == Mode::Overwrite && !is_hidden(name));
        let replaced: HashSet<_> = data.map(String::as_str).chain([SUCCESS]).collect();
        // With the checksum files that Hadoop keeps beside local ones.
        let is_replaced = |name: &&String| {
            replaced
                .contains(name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc")).unwrap_or(name))
        };
        let mut leaving: Vec<_> = self.names.iter().filter(is_replaced).cloned().collect();
        leaving.sort_by_key(|name| name != SUCCESS);
        leaving
    }
}

/// Every partition has a file, as in Hadoop. Splits are quern's own business.
pub fn needs_a_file((part, written): &(Part, Option<Written>)) -> bool {
    part.shuffled || written.is_some()
}

pub fn name(shuffled: bool, number: &str, suffix: &str) -> String {
    format!("part-{}-{number}{suffix}", if shuffled { 'r' } else { 'm' })
}

/// The number in `part-00007` or `part-r-00007.csv`.
fn part_number(name: &str) -> Option<u64> {
    let digits = name.strip_prefix("part-")?.trim_start_matches(['r', 'm', '-']);
    digits.split(|letter: char| !letter.is_ascii_digit()).next()?.parse::<u32>().ok().map(u64::from)
}
