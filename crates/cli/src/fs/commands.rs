use std::cmp::Reverse;
use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use clap::ArgMatches;
use quern::fs::{Copier, Entry, Files, Kind, PermissionChange, Place, Removal};
use quern::{Error, Result};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::output::Output;
use super::table;

type Locate = fn(&Files, &str) -> Result<Place>;

#[cfg(feature = "hdfs")]
const AS_IN_HADOOP: Locate = Files::hadoop_place;
#[cfg(not(feature = "hdfs"))]
const AS_IN_HADOOP: Locate = Files::place;

/// One command. As in Hadoop, it goes on to its next path after one has failed.
pub struct Shell<'a> {
    name: &'a str,
    arguments: &'a ArgMatches,
    files: Files,
    output: Output,
    has_failed: bool,
}

impl<'a> Shell<'a> {
    pub fn new(name: &'a str, arguments: &'a ArgMatches) -> Self {
        Self { name, arguments, files: Files::new(), output: Output::new(), has_failed: false }
    }

    pub fn run(mut self) -> ExitCode {
        match self.name {
            "ls" => self.for_each_match(Self::ls),
            "du" => self.for_each_match(Self::du),
            "cat" => self.for_each_path(|shell, place| place.cat(&mut shell.output)),
            "mkdir" if self.has("parents") => self.for_each_path(|_, place| place.make_directories()),
            "mkdir" => self.for_each_path(|_, place| place.make_directory()),
            "rm" if self.has("force") => {
                self.for_each_path(|shell, place| {
                    place.matches().map(|places| shell.for_each(places, Self::rm))
                });
            }
            "rm" => self.for_each_match(Self::rm),
            "test" => self.for_each_path(Self::test),
            "chmod" | "chown" | "chgrp" => self.for_each_match(Self::change),
            _ => self.transfer().unwrap_or_else(|error| self.report(&error)),
        }
        ExitCode::from(u8::from(self.has_failed))
    }

    fn has(&self, flag: &str) -> bool {
        self.arguments.try_get_one(flag).is_ok_and(|given| given == Some(&true))
    }

    fn text(&self, name: &str) -> Option<&'a str> {
        self.arguments.try_get_one::<String>(name).ok()?.map(String::as_str)
    }

    fn paths(&self) -> Vec<&'a str> {
        self.arguments.get_many::<String>("paths").into_iter().flatten().map(String::as_str).collect()
    }

    fn report(&mut self, error: &Error) {
        if !self.output.is_abandoned {
            let _ = std::io::stderr().write_all(format!("quern fs {}: {error}\n", self.name).as_bytes());
            self.has_failed = true;
        }
    }

    fn for_each<T>(&mut self, items: Vec<T>, act: impl Fn(&mut Self, T) -> Result) {
        for item in items {
            act(self, item).unwrap_or_else(|error| self.report(&error));
        }
    }

    fn for_each_path(&mut self, act: impl Fn(&mut Self, Place) -> Result) {
        self.for_each(self.paths(), |shell, path| {
            AS_IN_HADOOP(&shell.files, path).and_then(|place| act(shell, place))
        });
    }

    fn for_each_match(&mut self, act: fn(&mut Self, Place) -> Result) {
        self.for_each_path(|shell, place| place.expand().map(|places| shell.for_each(places, act)));
    }

    fn ls(&mut self, place: Place) -> Result {
        let entry = place.entry()?;
        if entry.status.kind != Kind::Directory || self.has("itself") {
            return self.show(&[entry]);
        }
        let mut entries = place.list()?;
        if self.has("by-time") {
            entries.sort_by_key(|entry| Reverse(entry.status.modified));
        } else if self.has("by-size") {
            entries.sort_by_key(|entry| Reverse(table::len(&entry.status)));
        }
        if self.has("reverse") {
            entries.reverse();
        }
        if !self.has("recursive") {
            if !self.has("names") && !entries.is_empty() {
                self.output.print(&format!("Found {} items\n", entries.len()))?;
            }
            return self.show(&entries);
        }
        let is_entered = |entry: &Entry| entry.status.kind == Kind::Directory && !entry.status.is_link;
        for run in entries.split_inclusive(is_entered) {
            self.show(run)?;
            self.for_each(
                run.last()
                    .filter(|last| is_entered(last))
                    .map(|last| last.place.clone())
                    .into_iter()
                    .collect(),
                Self::ls,
            );
        }
        Ok(())
    }

    fn show(&mut self, entries: &[Entry]) -> Result {
        let text = match self.has("names") {
            true => entries.iter().map(|entry| format!("{}\n", entry.place)).collect(),
            false => table::listing(entries, self.has("readable")),
        };
        self.output.print(&text)
    }

    fn du(&mut self, place: Place) -> Result {
        let entry = place.entry()?;
        let is_listed = entry.status.kind == Kind::Directory && !self.has("itself");
        let mut usages = Vec::new();
        for entry in if is_listed { place.list()? } else { vec![entry] } {
            match entry.usage() {
                Ok(usage) => usages.push((entry.place, usage)),
                Err(error) => self.report(&error),
            }
        }
        self.output.print(&table::usages(&usages, self.has("readable")))
    }

    fn rm(&mut self, place: Place) -> Result {
        match place
            .remove(Removal { recursive: self.has("recursive"), skip_trash: self.has("skip-trash") })?
        {
            Some(trashed) => self.output.print(&format!("Moved {place} to the trash at {trashed}\n")),
            None => self.output.print(&format!("Deleted {place}\n")),
        }
    }

    fn test(&mut self, pattern: Place) -> Result {
        let places = pattern.matches()?;
        self.has_failed |= places.is_empty();
        for place in places {
            let status = place.entry()?.status;
            let (is_directory, is_empty) = (status.kind == Kind::Directory, table::len(&status) == 0);
            let facts = [
                ("directory", is_directory),
                ("file", !is_directory),
                ("empty", is_empty),
                ("filled", !is_empty),
            ];
            self.has_failed |= facts.into_iter().any(|(flag, holds)| self.has(flag) && !holds);
        }
        Ok(())
    }

    fn change(&mut self, place: Place) -> Result {
        let recursive = self.has("recursive");
        if let Ok(Some(change)) = self.arguments.try_get_one::<PermissionChange>("MODE") {
            return place.chmod(change, recursive);
        }
        let (owner, group) = match self.text("OWNER") {
            Some(both) => both.split_once(':').unwrap_or((both, "")),
            None => ("", self.text("GROUP").unwrap_or_default()),
        };
        match [owner, group].map(|name| Some(name).filter(|name| !name.is_empty())) {
            [None, None] => Err(Error::new("name an owner or a group")),
            [owner, group] => place.chown(owner, group, recursive),
        }
    }

    fn transfer(&mut self) -> Result {
        let (locate_source, locate_target): (Locate, Locate) = match self.name {
            "put" => (Files::place, AS_IN_HADOOP),
            "get" | "getmerge" => (AS_IN_HADOOP, Files::place),
            _ => (AS_IN_HADOOP, AS_IN_HADOOP),
        };
        let mut paths = self.paths();
        let target =
            self.text("target").or_else(|| (paths.len() > 1).then(|| paths.pop()).flatten()).unwrap_or(".");
        let target = locate_target(&self.files, target)?;
        let target = match &target.matches()?[..] {
            [] => target,
            [only] => only.clone(),
            _ => return Err(Error::new(format!("the target {target} matches several paths; name one"))),
        };
        let patterns =
            paths.into_iter().map(|path| locate_source(&self.files, path)).collect::<Result<Vec<_>>>()?;
        let interruption = Interruption::watch().map_err(|error| Error::io("watch for", "Ctrl-C", error))?;
        let copier = Copier::new().replace(self.has("force")).stop_on(interruption.flag.clone());
        let sources =
            || Ok::<_, Error>(patterns.iter().map(Place::expand).collect::<Result<Vec<_>>>()?.concat());
        let outcome = match self.name {
            "getmerge" => copier.merge(
                &patterns,
                &target,
                if self.has("nl") { b"\n" } else { b"" },
                self.has("skip-empty-file"),
            ),
            "mv" => sources().and_then(|sources| copier.move_to(&sources, &target)),
            _ => sources().and_then(|sources| copier.copy(&sources, &target)),
        };
        interruption.pass_on();
        outcome
    }
}

/// The first Ctrl-C lets a copy remove what is half written, and a second ends it at once.
struct Interruption {
    flag: Arc<AtomicBool>,
    signal: Arc<AtomicUsize>,
}

impl Interruption {
    fn watch() -> std::io::Result<Self> {
        let watching = Self { flag: Arc::default(), signal: Arc::default() };
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_default(signal, watching.flag.clone())?;
            signal_hook::flag::register_usize(signal, watching.signal.clone(), signal as usize)?;
            signal_hook::flag::register(signal, watching.flag.clone())?;
        }
        Ok(watching)
    }

    /// Dying of the signal, not exiting, tells a shell to stop its script too.
    fn pass_on(&self) {
        if let signal @ 1.. = self.signal.load(Ordering::SeqCst) {
            let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
        }
    }
}
