//! SQLite tables. SQLite itself is compiled in.

mod output;
mod session;
mod types;

use std::sync::Arc;

use quern_core::store::{Mode, Resources};
use quern_core::{Error, Options, Result, Url};
use quern_relational::{Database, InputOptions, SqlTable};
use quern_table::{OutputOptions, Table, TableSink};

use crate::output::Output;
use crate::session::Connection;

struct File(String);

impl Database for File {
    type Session = Connection;

    fn connect(&self) -> Result<Connection> {
        Connection::open(&self.0, false).map_err(|error| Error::io("open", &self.0, error))
    }
}

/// The option `table`, and how messages name it.
fn table(url: &Url, options: &mut Options<'_>) -> Result<(Option<String>, String)> {
    let table = options.text("table")?;
    if url.path().is_empty() || table.is_none() && !options.has("query") {
        return Err(Error::new(format!("{url}: name a file and a table, as in sqlite:data.db?table=orders")));
    }
    let name = table.as_ref().map_or_else(|| url.to_string(), |table| format!("{url}?table={table}"));
    Ok((table, name))
}

/// The table, view or query that `url` names.
pub fn input(url: &Url) -> Result<Arc<dyn Table>> {
    let mut options = url.options();
    let (table, name) = table(url, &mut options)?;
    let input = InputOptions::take(table, &mut options)?;
    options.finish()?;
    Ok(Arc::new(SqlTable::new(name, File(url.path().to_owned()), input)?))
}

/// The table that `url` names, as an output. Its rows wait in a temporary file until the commit.
pub fn output(url: &Url, mode: Mode, resources: &Resources) -> Result<TableSink> {
    let mut options = url.options();
    let (table, name) = table(url, &mut options)?;
    let output = OutputOptions::take(&mut options)?;
    options.finish()?;
    Ok(TableSink::new(
        Arc::new(Output::new(name, url.path(), table.unwrap_or_default(), mode, resources)),
        output,
        mode,
        resources,
    ))
}
