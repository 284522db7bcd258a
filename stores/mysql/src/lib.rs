//! MySQL and MariaDB tables.

mod catalog;
mod decode;
mod load;
mod login;
mod session;
mod types;

use std::sync::Arc;

use quern_core::store::{Mode, Resources};
use quern_core::{Error, Options, Result, Url};
use quern_net::Network;
use quern_relational::{Database, InputOptions, SqlTable, Staged, database_and_table};
use quern_table::{OutputOptions, Table, TableSink};

use crate::login::Login;
use crate::session::Connection;

struct MySql(Login);

impl MySql {
    /// With the table that `url` names.
    fn at(url: &Url, options: &mut Options<'_>) -> Result<(Self, Option<String>)> {
        let (database, table) = database_and_table(url, options)?;
        Ok((Self(Login::new(url, database.as_deref(), options)?), table))
    }
}

impl Database for MySql {
    type Session = Connection;

    fn connect(&self) -> Result<Connection> {
        let network = Network::start().map_err(|error| Error::io("start", "the network's threads", error))?;
        Connection::new(network, self.0.connect(network)?, self.0.database())
    }
}

/// The table, view or query that `url` names.
pub fn input(url: &Url) -> Result<Arc<dyn Table>> {
    let mut options = url.options();
    let (database, table) = MySql::at(url, &mut options)?;
    let input = InputOptions::take(table, &mut options)?;
    options.finish()?;
    Ok(Arc::new(SqlTable::new(url.to_string(), database, input)?))
}

/// The table that `url` names, as an output.
pub fn output(url: &Url, mode: Mode, resources: &Resources) -> Result<TableSink> {
    let mut options = url.options();
    let (database, table) = MySql::at(url, &mut options)?;
    let output = OutputOptions::take(&mut options)?;
    options.finish()?;
    Ok(TableSink::new(
        Arc::new(Staged::new(url.to_string(), database, table, mode)?),
        output,
        mode,
        resources,
    ))
}
