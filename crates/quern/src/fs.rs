//! What `quern fs` does, for programs: list, copy, move and remove files on any file system.
//!
//! ```
//! use quern::fs::{Copier, Files, Removal};
//!
//! # let scratch = tempfile::tempdir()?;
//! # let url = format!("{}/in", scratch.path().display());
//! let files = Files::new();
//! let input = files.place(&url)?; // such as "hdfs://alice@namenode:9000/in"
//! input.make_directories()?;
//! Copier::new().copy(&files.place("*.toml")?.expand()?, &input)?;
//! assert_eq!(input.list()?[0].place.name(), "Cargo.toml");
//! input.join("*").cat(&mut std::io::stdout())?;
//! input.remove(Removal { recursive: true, ..Removal::default() })?;
//! # Ok::<(), quern::Error>(())
//! ```

use std::sync::Arc;

use quern_core::fs::FileSystem;
pub use quern_core::fs::{Kind, Status, Usage};
use quern_core::{Error, Result, Url};
pub use quern_files::shell::{Copier, Entry, PermissionChange, Place, Removal};
use quern_local::LocalFiles;

use crate::stores::FileSystems;

/// Turns paths and URLs into places. It keeps one connection to each file system.
#[derive(Default)]
pub struct Files {
    file_systems: FileSystems,
}

impl Files {
    /// For every file system that quern was built with.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a URL scheme, as [`Job::register_file_system`](crate::Job::register_file_system) does.
    pub fn register(
        &mut self,
        scheme: &str,
        connect: impl Fn(&Url) -> Result<Arc<dyn FileSystem>> + 'static,
    ) {
        self.file_systems.register(scheme, connect);
    }

    /// The place that a URL or a local path names. `-` is stdin or stdout.
    pub fn place(&self, text: &str) -> Result<Place> {
        // These commands take no options, so a `?` is a wildcard or part of a name.
        let url = Url::parse(&text.replace('?', "%3F"))?;
        if !Url::has_scheme(text) {
            return Ok(Place::new(Arc::new(LocalFiles), text.to_owned(), false));
        }
        if url.path().is_empty() {
            return Err(Error::new(format!("{url} has no path")));
        }
        Ok(Place::new(self.file_systems.connect(&url)?, url.path().to_owned(), true))
    }

    /// As [`Files::place`], but as in Hadoop's shell, a plain path is on `fs.defaultFS` if this
    /// machine has a Hadoop configuration that names one.
    #[cfg(feature = "hdfs")]
    pub fn hadoop_place(&self, text: &str) -> Result<Place> {
        if text.is_empty() || text == "-" || Url::has_scheme(text) {
            return self.place(text);
        }
        let Some(default) = quern_hdfs::default_file_system()?.filter(|url| !url.starts_with("file:")) else {
            return self.place(text);
        };
        // Hadoop takes a bare `host:port` for HDFS.
        let default = if Url::has_scheme(&default) { default } else { format!("hdfs://{default}") };
        Ok(Place::new(self.file_systems.connect(&Url::parse(&default)?)?, text.to_owned(), false))
    }
}
