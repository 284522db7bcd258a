//! Cassandra tables: read by token range from the nodes that own them, and written by repeatable upserts.

mod catalog;
mod cluster;
mod codec;
mod columns;
mod cql_type;
mod failure;
mod history;
mod login;
mod read;
mod ring;
mod write;

use std::sync::{Arc, OnceLock};

use quern_core::store::{Mode, Resources};
use quern_core::{Error, Options, Result, Url};
use quern_table::{OutputOptions, Table, TableSink};

use crate::cluster::Cluster;
use crate::login::Login;

/// What a URL names. It is connected to when it is first needed.
struct Place {
    name: String,
    keyspace: Option<String>,
    table: Option<String>,
    login: Login,
    cluster: OnceLock<Result<Arc<Cluster>>>,
}

impl Place {
    fn new(url: &Url, options: &mut Options<'_>) -> Result<Self> {
        let path = url.path().trim_matches('/');
        let (keyspace, table) = path.split_once(['/', '.']).unwrap_or((path, ""));
        let [keyspace, table] = [keyspace, table].map(|name| (!name.is_empty()).then(|| name.to_owned()));
        Ok(Self {
            name: url.to_string(),
            keyspace,
            table,
            login: Login::new(url, options)?,
            cluster: OnceLock::new(),
        })
    }

    fn cluster(&self) -> Result<&Arc<Cluster>> {
        self.cluster
            .get_or_init(|| Cluster::connect(&self.login).map(Arc::new))
            .as_ref()
            .map_err(Error::clone)
    }

    fn keyspace_and_table(&self) -> Result<(&str, &str)> {
        let names = self.keyspace.as_deref().zip(self.table.as_deref());
        names.ok_or_else(|| Error::new("write cassandra://host/keyspace/table"))
    }

    /// Says what could not be done, unless the job has stopped for another reason.
    fn cannot(&self, action: &str, error: Error) -> Error {
        if error.is_cancellation() { error } else { Error::io(action, &self.name, error) }
    }
}

/// The table or query that `url` names.
pub fn input(url: &Url) -> Result<Arc<dyn Table>> {
    let mut options = url.options();
    let input = read::Input::new(Place::new(url, &mut options)?, &mut options)?;
    options.finish()?;
    Ok(Arc::new(input))
}

/// The table that `url` names, as an output.
pub fn output(url: &Url, mode: Mode, resources: &Resources) -> Result<TableSink> {
    let mut options = url.options();
    let output = write::Output::new(Place::new(url, &mut options)?, &mut options, mode)?;
    let shared = OutputOptions::take(&mut options)?;
    options.finish()?;
    Ok(TableSink::new(Arc::new(output), shared, mode, resources))
}
