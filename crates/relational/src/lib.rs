//! What MySQL, PostgreSQL and SQLite have in common: splitting a table by its key, and showing all
//! of a job's rows or none. A store adds only how its server is spoken to.

mod direct;
mod merge;
mod reader;
mod splits;
mod staged;

use std::sync::Arc;

pub use merge::{Merge, Merging, References};
use quern_core::{Error, Options, Result, Url};
use quern_table::{Batch, Column, Schema};
pub use reader::{InputOptions, SqlTable};
pub use splits::{KeyPart, Splitting};
pub use staged::{Staged, Staging};

/// The rows of a small result, as text.
pub type Rows = Vec<Vec<Option<String>>>;

/// Each row as `N` texts, with NULL as the empty one.
pub fn cells<const N: usize>(rows: Rows) -> impl Iterator<Item = [String; N]> {
    rows.into_iter().map(|row| {
        let mut cells = row.into_iter().map(Option::unwrap_or_default);
        std::array::from_fn(|_| cells.next().unwrap_or_default())
    })
}

/// Where sessions come from.
pub trait Database: Send + Sync + 'static {
    /// A connection to it.
    type Session: Session;

    /// Opens one. Its error names the server.
    fn connect(&self) -> Result<Self::Session>;
}

/// A connection. Its errors are bare causes, to which the caller adds the table.
pub trait Session: Send + 'static {
    /// What names are put in.
    const QUOTE: char;
    /// Whether `(a, b) >= (1, 2)` can use an index.
    const COMPARES_ROWS: bool;

    /// Runs one statement of quern's own making.
    fn query(&mut self, sql: &str) -> Result<Rows>;

    /// The table that a URL calls `name`, whether or not it exists.
    fn resolve(&mut self, name: &str) -> Result<TableName>;

    /// A table or view, if there is one.
    fn describe(&mut self, table: &TableName) -> Result<Option<Description>>;

    /// The columns that a query gives.
    fn describe_query(&mut self, sql: &str) -> Result<Schema>;

    /// The names of the tables beside `table`, and its own if it exists.
    fn neighbours(&mut self, table: &TableName) -> Result<Vec<String>>;

    /// Starts a transaction that only reads, in the snapshot of another session if one is given.
    fn begin_reading(&mut self, snapshot: Option<&str>) -> Result;

    /// What lets other sessions see the data that this one sees, if the server can do that.
    fn share_snapshot(&mut self) -> Result<Option<String>>;

    /// Makes the types of `schema` those that the values of `source` have, where the two may differ.
    fn settle_types(&mut self, _source: &str, _schema: &mut Schema) -> Result {
        Ok(())
    }

    /// What is selected in order to read `column`.
    fn expression(column: &Column) -> String {
        Self::quote(&column.name)
    }

    /// Passes on at least one batch, with all rows of a query that selects these expressions.
    fn fetch(&mut self, sql: &str, schema: Arc<Schema>, out: &mut dyn FnMut(Batch) -> Result) -> Result;

    /// A name in SQL, whatever it holds.
    fn quote(name: &str) -> String {
        let quote = Self::QUOTE.to_string();
        format!("{quote}{}{quote}", name.replace(&quote, &quote.repeat(2)))
    }

    /// Names in SQL, with commas between.
    fn list(names: &[String]) -> String {
        Vec::from_iter(names.iter().map(|name| Self::quote(name))).join(", ")
    }

    /// The first value of a result, unless it is NULL or there is none.
    fn value(&mut self, sql: &str) -> Result<Option<String>> {
        Ok(self.query(sql)?.into_iter().flatten().next().flatten())
    }
}

/// A table's name, with that of its schema or database.
#[derive(Clone, Debug)]
pub struct TableName {
    /// Its schema or database.
    pub space: String,
    /// Its own name.
    pub name: String,
}

impl TableName {
    /// As SQL writes it.
    pub fn sql<S: Session>(&self) -> String {
        format!("{}.{}", S::quote(&self.space), S::quote(&self.name))
    }

    /// Another table beside it.
    #[must_use]
    pub fn beside(&self, name: String) -> Self {
        Self { space: self.space.clone(), name }
    }
}

/// What the catalog says of a table or view.
pub struct Description {
    /// Its columns and primary key.
    pub schema: Schema,
    /// How it can be read in parts.
    pub splitting: Splitting,
    /// About how many rows it has.
    pub rows: u64,
    /// About how large it is.
    pub bytes: u64,
    /// Why rows cannot be written to it all or nothing, if they cannot.
    pub obstacle: Option<String>,
}

/// The database and the table of `scheme://host/database/table`. The option `table` names one too.
pub fn database_and_table(url: &Url, options: &mut Options<'_>) -> Result<(Option<String>, Option<String>)> {
    let path = url.path().strip_prefix('/').unwrap_or_default();
    let (database, table) = path.split_once('/').unwrap_or((path, ""));
    let [database, table] =
        [database, table].map(|name| Some(name.to_owned()).filter(|name| !name.is_empty()));
    match (table, options.text("table")?) {
        (Some(_), Some(_)) => Err(Error::new(format!("{url}: the path names a table, so `table` cannot"))),
        (in_path, option) => Ok((database, in_path.or(option))),
    }
}

/// Appends text as a field of a bulk load, where tabs and line ends separate and `\` escapes.
#[inline]
pub fn push_escaped(text: &str, out: &mut String) {
    const ESCAPED: [u8; 5] = *b"\\\t\n\r\0";
    if !quern_core::scan::contains(text.as_bytes(), ESCAPED) {
        return out.push_str(text);
    }
    for letter in text.chars() {
        match ESCAPED.iter().position(|&escaped| char::from(escaped) == letter) {
            Some(at) => out.extend(['\\', char::from(b"\\tnr0"[at])]),
            None => out.push(letter),
        }
    }
}

/// The number after `marker` in a server's message, such as the line that it is about.
pub fn number_after(message: &str, marker: &str) -> Option<usize> {
    let (_, rest) = message.rsplit_once(marker)?;
    rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

/// Says what could not be done with the table, unless the job has stopped for another reason.
fn cannot(action: &str, table: &str, error: Error) -> Error {
    if error.is_cancellation() { error } else { Error::io(action, table, error) }
}
