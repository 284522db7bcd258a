//! The list of stores, and the way from a port to the store that its URL names.

#[cfg(feature = "tables")]
pub mod tables;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use quern_cluster::JobSpec;
use quern_core::fs::FileSystem;
use quern_core::store::{Resources, Sink, Source};
use quern_core::{Error, Result, Url, nearest};
use quern_files::{Feeds, Location};
use quern_formats::Record;
use quern_local::LocalFiles;
use serde::Serialize;

type Connect = Box<dyn Fn(&Url) -> Result<Arc<dyn FileSystem>>>;

/// The schemes of the stores that are Cargo features, and those features.
const OPTIONAL: &[(&str, &str)] = &[
    ("cassandra", "cassandra"),
    ("hdfs", "hdfs"),
    ("s3", "s3"),
    ("s3a", "s3"),
    ("mysql", "mysql"),
    ("mariadb", "mysql"),
    ("postgres", "postgres"),
    ("postgresql", "postgres"),
    ("sqlite", "sqlite"),
];

/// The file system of each URL scheme.
pub struct FileSystems {
    schemes: BTreeMap<String, Connect>,
    /// By scheme, user and host. A failure is kept too, so that it is waited for only once.
    connected: RefCell<BTreeMap<Server, Result<Arc<dyn FileSystem>>>>,
}

type Server = (String, Option<String>, String);

impl Default for FileSystems {
    fn default() -> Self {
        let mut all = Self { schemes: BTreeMap::new(), connected: RefCell::default() };
        all.register("file", local);
        #[cfg(feature = "hdfs")]
        all.register("hdfs", |url| Ok(Arc::new(quern_hdfs::Hdfs::connect(url)?)));
        #[cfg(feature = "s3")]
        for scheme in ["s3", "s3a"] {
            all.register(scheme, |url| Ok(Arc::new(quern_s3::S3::connect(url)?)));
        }
        all
    }
}

/// Sets aside what the stores of the job's URLs need for their drivers and buffers.
pub fn reserve_memory(spec: &mut JobSpec) {
    const MIB: usize = 1 << 20;
    let buffers = |text: &String| {
        let Ok(url) = Url::parse(text) else { return 0 };
        let of_store = match url.scheme() {
            "s3" | "s3a" => 36 * MIB,
            scheme if OPTIONAL.iter().any(|(optional, _)| *optional == scheme) => 16 * MIB,
            _ => 0,
        };
        let format = url.options().text("format").ok().flatten();
        let is_parquet = format
            .as_deref()
            .or(url.path().rsplit('.').next())
            .is_some_and(|it| it.eq_ignore_ascii_case("parquet"));
        of_store + if is_parquet { 48 * MIB } else { 0 }
    };
    let per_thread = spec.ports.values().filter_map(|urls| urls.iter().map(buffers).max()).sum();
    spec.settings.store_bytes = (if per_thread > 0 { 24 * MIB } else { 0 }, per_thread);
}

fn local(url: &Url) -> Result<Arc<dyn FileSystem>> {
    match url.host() {
        "" | "localhost" => Ok(Arc::new(LocalFiles)),
        _ => Err(Error::new(format!("{url}: a file URL has three slashes, as in file:///data/in.txt"))),
    }
}

impl FileSystems {
    pub fn register(
        &mut self,
        scheme: &str,
        connect: impl Fn(&Url) -> Result<Arc<dyn FileSystem>> + 'static,
    ) {
        self.schemes.insert(scheme.to_ascii_lowercase(), Box::new(connect));
    }

    pub fn connect(&self, url: &Url) -> Result<Arc<dyn FileSystem>> {
        let scheme = url.scheme();
        #[cfg(feature = "tables")]
        if tables::is_table(url) {
            return Err(Error::new(format!(
                "{url} is a table, and this needs files; use `quern copy`, `count` or `show`"
            )));
        }
        let connect = self.schemes.get(scheme).ok_or_else(|| {
            let mut known = Vec::from_iter(
                self.schemes.keys().map(String::as_str).chain(OPTIONAL.iter().map(|(it, _)| *it)),
            );
            known.sort_unstable();
            known.dedup();
            let advice = match OPTIONAL.iter().find(|(optional, _)| *optional == scheme) {
                Some((_, feature)) => format!("build this program with quern's feature `{feature}`"),
                None => nearest(scheme, &known),
            };
            Error::new(format!("there is no store for {scheme}:// URLs; {advice}"))
        })?;
        if !OPTIONAL.iter().any(|(optional, _)| *optional == scheme) {
            // A job's own store may want more of the URL than its host.
            return connect(url);
        }
        let server = (scheme.to_owned(), url.user(), url.host().to_owned());
        self.connected.borrow_mut().entry(server).or_insert_with(|| connect(url)).clone()
    }

    #[cfg(feature = "tables")]
    pub fn source<T: Record + ?Sized>(
        &self,
        urls: &[String],
        resources: &Resources,
    ) -> Result<Box<dyn Source<T>>> {
        tables::records(self, urls, resources)
    }

    #[cfg(not(feature = "tables"))]
    pub fn source<T: Record + ?Sized>(
        &self,
        urls: &[String],
        resources: &Resources,
    ) -> Result<Box<dyn Source<T>>> {
        let locations = urls.iter().map(|url| self.locate(url)).collect::<Result<_>>()?;
        Ok(Box::new(quern_files::FileSource::new(locations, resources.clone())))
    }

    pub fn locate(&self, text: &str) -> Result<Location> {
        let url = Url::parse(text)?;
        Location::new(self.connect(&url)?, &url)
    }
}

pub struct Binder<'a> {
    spec: &'a JobSpec,
    file_systems: &'a FileSystems,
    resources: Resources,
    outputs: Vec<Url>,
}

impl<'a> Binder<'a> {
    pub fn new<'p>(
        spec: &'a JobSpec,
        file_systems: &'a FileSystems,
        output_ports: impl Iterator<Item = &'p String>,
        is_driver: bool,
    ) -> Result<Self> {
        let outputs = output_ports.filter_map(|port| spec.ports.get(port)).flatten();
        let outputs = outputs.map(|text| Url::parse(text)).collect::<Result<_>>()?;
        let binder = Self { spec, file_systems, resources: spec.settings.resources(is_driver), outputs };
        binder.check_apart().map(|()| binder)
    }

    /// Refuses an output inside another, since committing one would get in the way of the other.
    fn check_apart(&self) -> Result {
        let place = |url: &Url| {
            let shown = self.file_systems.connect(url)?.display(url.path());
            let is_local_path = url.scheme() == "file" && url.path() != "-";
            let local = is_local_path.then(|| std::path::absolute(url.path()).ok()).flatten();
            Ok((local.unwrap_or_else(|| shown.into()), url.clone()))
        };
        let urls = self.outputs.iter();
        #[cfg(feature = "tables")]
        let urls = urls.filter(|url| !tables::is_table(url));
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
        self.file_systems.source(self.urls(port)?, &self.resources)
    }

    pub fn sink<T: Serialize + ?Sized>(&self, port: &str, feeds: Feeds) -> Result<Arc<dyn Sink<T>>> {
        let (url, mode) = (self.only_url(port)?, self.spec.mode);
        #[cfg(feature = "tables")]
        if let Some(sink) = tables::record_sink(self.file_systems, url, mode, feeds, &self.resources)? {
            return Ok(sink);
        }
        quern_files::open_sink(self.file_systems.locate(url)?, mode, feeds, &self.resources)
    }

    #[cfg(feature = "tables")]
    pub fn batch_source(&self, port: &str) -> Result<Box<dyn Source<quern_table::Batch>>> {
        tables::batches(self.file_systems, self.urls(port)?, &self.resources, None, &self.outputs)
    }

    #[cfg(feature = "tables")]
    pub fn batch_sink(&self, port: &str, feeds: Feeds) -> Result<Arc<dyn Sink<quern_table::Batch>>> {
        Ok(tables::batch_sink(
            self.file_systems,
            self.only_url(port)?,
            self.spec.mode,
            feeds,
            &self.resources,
        )?)
    }

    fn urls(&self, port: &str) -> Result<&[String]> {
        Ok(self.spec.ports.get(port).ok_or_else(|| Error::new(format!("the port `{port}` has no URL")))?)
    }

    fn only_url(&self, port: &str) -> Result<&str> {
        let [url] = self.urls(port)? else {
            return Err(Error::new(format!("the output `{port}` takes one URL")));
        };
        Ok(url)
    }
}
