//! The list of table stores, and inputs and outputs that may be tables as well as files.

use std::sync::Arc;

use quern_core::store::{Mode, Resources, Sink, Source};
use quern_core::{Result, Url};
use quern_files::tables::{BatchFiles, RecordFiles, open_batch_sink};
use quern_files::{Feeds, FileSource};
use quern_formats::Record;
use quern_table::{Batch, BatchSink, Chain, Reading, Table, TableSink, TableSource, Typed, TypedSink, Whole};
use serde::Serialize;

use super::FileSystems;

struct Store {
    schemes: &'static [&'static str],
    input: fn(&Url) -> Result<Arc<dyn Table>>,
    output: fn(&Url, Mode, &Resources) -> Result<TableSink>,
}

const STORES: &[Store] = &[
    #[cfg(feature = "cassandra")]
    Store { schemes: &["cassandra"], input: quern_cassandra::input, output: quern_cassandra::output },
    #[cfg(feature = "mysql")]
    Store { schemes: &["mysql", "mariadb"], input: quern_mysql::input, output: quern_mysql::output },
    #[cfg(feature = "postgres")]
    Store {
        schemes: &["postgres", "postgresql"],
        input: quern_postgres::input,
        output: quern_postgres::output,
    },
    #[cfg(feature = "sqlite")]
    Store { schemes: &["sqlite"], input: quern_sqlite::input, output: quern_sqlite::output },
];

fn store(url: &Url) -> Option<&'static Store> {
    STORES.iter().find(|store| store.schemes.contains(&url.scheme()))
}

pub fn is_table(url: &Url) -> bool {
    store(url).is_some()
}

/// Files that follow each other are one source, so that small ones share a split.
fn source<R: Reading>(
    file_systems: &FileSystems,
    urls: &[String],
    resources: &Resources,
    limit: Option<u64>,
    outputs: &[Url],
    of_files: impl Fn(FileSource) -> Box<dyn Source<R::Record>>,
) -> Result<Box<dyn Source<R::Record>>> {
    let urls = urls.iter().map(|text| Ok((text, Url::parse(text)?))).collect::<Result<Vec<_>>>()?;
    let source = |alike: &[(&String, Url)]| match store(&alike[0].1) {
        Some(store) => {
            let table = (store.input)(&alike[0].1)?;
            outputs.iter().for_each(|output| table.may_feed(output));
            Ok(Box::new(TableSource::<R>::new(table, limit)) as _)
        }
        None => {
            let locations = alike.iter().map(|(text, _)| file_systems.locate(text)).collect::<Result<_>>()?;
            Ok(of_files(FileSource::new(locations, resources.clone())))
        }
    };
    Ok(Box::new(Chain(
        urls.chunk_by(|(_, a), (_, b)| !is_table(a) && !is_table(b)).map(source).collect::<Result<_>>()?,
    )))
}

pub fn batches(
    file_systems: &FileSystems,
    urls: &[String],
    resources: &Resources,
    limit: Option<u64>,
    outputs: &[Url],
) -> Result<Box<dyn Source<Batch>>> {
    source::<Whole>(file_systems, urls, resources, limit, outputs, |files| {
        Box::new(BatchFiles::new(files, limit))
    })
}

pub fn records<T: Record + ?Sized>(
    file_systems: &FileSystems,
    urls: &[String],
    resources: &Resources,
) -> Result<Box<dyn Source<T>>> {
    source::<Typed<T>>(file_systems, urls, resources, None, &[], |files| Box::new(RecordFiles::new(files)))
}

pub fn batch_sink(
    file_systems: &FileSystems,
    text: &str,
    mode: Mode,
    feeds: Feeds,
    resources: &Resources,
) -> Result<Arc<dyn BatchSink>> {
    let url = Url::parse(text)?;
    match store(&url) {
        Some(store) => Ok(Arc::new((store.output)(&url, mode, resources)?)),
        None => open_batch_sink(file_systems.locate(text)?, mode, feeds, resources),
    }
}

/// `None` for files that take records as they are.
pub fn record_sink<T: Serialize + ?Sized>(
    file_systems: &FileSystems,
    text: &str,
    mode: Mode,
    feeds: Feeds,
    resources: &Resources,
) -> Result<Option<Arc<dyn Sink<T>>>> {
    if !is_table(&Url::parse(text)?) && !file_systems.locate(text)?.is_parquet()? {
        return Ok(None);
    }
    Ok(Some(Arc::new(TypedSink::new(batch_sink(file_systems, text, mode, feeds, resources)?, resources))))
}
