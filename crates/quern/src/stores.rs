//! The list of stores, and the way from a port to the store that its URL names.

use std::collections::BTreeMap;
use std::sync::Arc;

use quern_cluster::JobSpec;
use quern_core::fs::FileSystem;
use quern_core::store::{Resources, Sink, Source};
use quern_core::{Error, Result, Url, nearest};
use quern_files::{FileSource, Location};
use quern_formats::Record;
use quern_local::LocalFiles;
use serde::Serialize;

type Connect = Box<dyn Fn(&Url) -> Result<Arc<dyn FileSystem>>>;

/// The file system of each URL scheme.
pub struct FileSystems(pub BTreeMap<String, Connect>);

impl Default for FileSystems {
    fn default() -> Self {
        Self([("file".to_owned(), Box::new(local) as Connect)].into())
    }
}

fn local(url: &Url) -> Result<Arc<dyn FileSystem>> {
    match url.host() {
        "" | "localhost" => Ok(Arc::new(LocalFiles)),
        _ => Err(Error::new(format!("{url}: a file URL has three slashes, as in file:///data/in.txt"))),
    }
}

impl FileSystems {
    pub fn locate(&self, text: &str) -> Result<Location> {
        let url = Url::parse(text)?;
        let connect = self.0.get(url.scheme()).ok_or_else(|| {
            let schemes: Vec<_> = self.0.keys().map(String::as_str).collect();
            Error::new(format!(
                "there is no store for {}:// URLs; {}",
                url.scheme(),
                nearest(url.scheme(), &schemes)
            ))
        })?;
        Location::new(connect(&url)?, &url)
    }
}

pub struct Binder<'a> {
    spec: &'a JobSpec,
    file_systems: &'a FileSystems,
    resources: Resources,
}

impl<'a> Binder<'a> {
    pub fn new(spec: &'a JobSpec, file_systems: &'a FileSystems, is_driver: bool) -> Self {
        Self { spec, file_systems, resources: spec.settings.resources(is_driver) }
    }

    /// Refuses an output inside another, since committing one would get in the way of the other.
    pub fn check_apart<'p>(&self, output_ports: impl Iterator<Item = &'p String>) -> Result {
        let place = |text: &String| {
            let url = Url::parse(text)?;
            let local = (url.scheme() == "file").then(|| std::path::absolute(url.path()).ok()).flatten();
            Ok((local.unwrap_or_else(|| url.to_string().into()), url))
        };
        let urls = output_ports.filter_map(|port| self.spec.ports.get(port)).flatten();
        let places: Vec<_> = urls.map(place).collect::<Result<_>>()?;
        for (outer, outer_url) in &places {
            if let Some((_, inner_url)) =
                places.iter().find(|(inner, _)| inner != outer && inner.starts_with(outer))
            {
                return Err(Error::new(format!(
                    "the output {inner_url} lies inside the output {outer_url}; put them side by side"
                )));
            }
        }
        Ok(())
    }

    pub fn source<T: Record + ?Sized>(&self, port: &str) -> Result<Box<dyn Source<T>>> {
        Ok(Box::new(FileSource::new(self.locations(port)?, self.resources.clone())))
    }

    pub fn sink<T: Serialize + ?Sized>(&self, port: &str) -> Result<Arc<dyn Sink<T>>> {
        match <[Location; 1]>::try_from(self.locations(port)?) {
            Ok([location]) => quern_files::open_sink(location, self.spec.mode, &self.resources),
            Err(_) => Err(Error::new(format!("the output `{port}` takes one URL"))),
        }
    }

    fn locations(&self, port: &str) -> Result<Vec<Location>> {
        let urls =
            self.spec.ports.get(port).ok_or_else(|| Error::new(format!("the port `{port}` has no URL")))?;
        urls.iter().map(|url| self.file_systems.locate(url)).collect()
    }
}
