//! A table, view or query as an input.

use std::sync::{Arc, Mutex, OnceLock};

use quern_core::parallel::lock;
use quern_core::store::Split;
use quern_core::{Error, Options, Result, nearest, value};
use quern_table::{Batch, Columns, Request, Schema, Table};
use serde::{Deserialize, Serialize};

use crate::{Database, Description, Session, Splitting, cannot, splits};

/// The options that every SQL table has as an input.
pub struct InputOptions {
    table: Option<String>,
    query: Option<String>,
    columns: Option<Vec<String>>,
    filter: Option<String>,
    key: Option<Vec<String>>,
}

impl InputOptions {
    /// Takes `query`, `columns`, `where` and `key`, for a URL that may name `table`.
    pub fn take(table: Option<String>, options: &mut Options<'_>) -> Result<Self> {
        let query = options.verbatim("query")?.map(|query| query.trim().trim_end_matches(';').to_owned());
        Ok(Self {
            table,
            query,
            columns: options.names("columns")?,
            filter: options.verbatim("where")?,
            key: options.names("key")?,
        })
    }
}

/// A table, view or query of `D`.
pub struct SqlTable<D: Database> {
    name: String,
    database: D,
    options: InputOptions,
    found: OnceLock<Result<Found>>,
    planner: Mutex<Planner<D::Session>>,
}

struct Found {
    /// What follows `FROM`.
    source: String,
    description: Description,
    chosen: Vec<usize>,
}

/// The session that planned the splits, which keeps their snapshot alive until all have been read.
struct Planner<S> {
    session: Option<S>,
    unread_splits: usize,
}

#[derive(Serialize, Deserialize)]
struct Detail {
    sql: String,
    schema: Schema,
    snapshot: Option<String>,
}

impl<D: Database> SqlTable<D> {
    /// `name` is how messages call it. Nothing is asked of the database yet.
    pub fn new(name: String, database: D, options: InputOptions) -> Result<Self> {
        if options.table.is_some() == options.query.is_some() {
            return Err(Error::new(format!("{name}: name either a table or a `query=`")));
        }
        let planner = Mutex::new(Planner { session: None, unread_splits: 0 });
        Ok(Self { name, database, options, found: OnceLock::new(), planner })
    }

    fn with_planner<T>(&self, work: impl FnOnce(&mut D::Session) -> Result<T>) -> Result<T> {
        let planner = &mut lock(&self.planner).session;
        let session = match planner {
            Some(session) => session,
            None => planner.insert(self.session(None)?),
        };
        work(session).map_err(|error| cannot("read", &self.name, error))
    }

    fn session(&self, snapshot: Option<&str>) -> Result<D::Session> {
        let mut session = self.database.connect()?;
        session.begin_reading(snapshot).map(|()| session).map_err(|error| cannot("read", &self.name, error))
    }

    fn found(&self) -> Result<&Found> {
        self.found
            .get_or_init(|| self.with_planner(|session| self.find(session)))
            .as_ref()
            .map_err(Error::clone)
    }

    fn find(&self, session: &mut D::Session) -> Result<Found> {
        let InputOptions { table, query, columns, key, .. } = &self.options;
        let (source, mut description) = match query {
            // The line ends keep a comment at its end from swallowing what follows.
            Some(query) => {
                let schema = session.describe_query(query)?;
                let description =
                    Description { schema, splitting: Splitting::None, rows: 0, bytes: 0, obstacle: None };
                (format!("(\n{query}\n) query"), description)
            }
            None => {
                let table = session.resolve(table.as_deref().unwrap_or_default())?;
                let Some(description) = session.describe(&table)? else {
                    let tables = session.neighbours(&table)?;
                    let advice = nearest(&table.name, &Vec::from_iter(tables.iter().map(String::as_str)));
                    return Err(Error::new(format!(
                        "there is no such table; {}",
                        advice.chars().take(300).collect::<String>()
                    )));
                };
                (table.sql::<D::Session>(), description)
            }
        };
        let names = description.schema.names();
        let find = |wanted: &Vec<String>| {
            wanted.iter().map(|name| Columns::new(&names).require(name)).collect::<Result<Vec<_>>>()
        };
        if let Some(key) = key {
            description.schema.key = find(key)?.into_iter().map(|column| names[column].clone()).collect();
        }
        let chosen = columns.as_ref().map_or_else(|| Ok((0..names.len()).collect()), find)?;
        Ok(Found { source, description, chosen })
    }

    fn plan(
        &self,
        session: &mut D::Session,
        found: &Found,
        request: &Request,
        count: u64,
    ) -> Result<Vec<Split>> {
        let Found { source, description, chosen } = found;
        let mut schema =
            description.schema.select(&Vec::from_iter(request.columns.iter().map(|&at| chosen[at])));
        let filter = self.options.filter.as_ref().map(|filter| format!("(\n{filter}\n)"));
        let limit = request.limit.map(|limit| format!(" LIMIT {limit}")).unwrap_or_default();
        let rest = |range: Option<String>| match filter
            .iter()
            .cloned()
            .chain(range)
            .reduce(|a, b| format!("{a} AND {b}"))
        {
            Some(condition) => format!("FROM {source} WHERE {condition}{limit}"),
            None => format!("FROM {source}{limit}"),
        };
        session.settle_types(&rest(None), &mut schema)?;
        let expressions = Vec::from_iter(schema.columns.iter().map(D::Session::expression)).join(", ");
        // Not every server keeps the order of a query that is put inside another.
        let is_plain = filter.is_none() && expressions == D::Session::list(&description.schema.names());
        let select = |range| match &self.options.query {
            Some(query) if is_plain => query.clone(),
            _ if schema.columns.is_empty() => format!("SELECT count(*) {}", rest(range)),
            _ => format!("SELECT {expressions} {}", rest(range)),
        };
        let ranges = splits::conditions(session, source, description, count)?;
        let (count, snapshot) =
            (ranges.len(), if ranges.len() > 1 { session.share_snapshot()? } else { None });
        let split = |(index, range)| {
            let detail = value::to_bytes(&Detail {
                sql: select(range),
                schema: schema.clone(),
                snapshot: snapshot.clone(),
            })?;
            Ok(Split { bytes: None, label: format!("{}, part {index} of {count}", self.name), detail })
        };
        (1..).zip(ranges).map(split).collect()
    }
}

impl<D: Database> Table for SqlTable<D> {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn columns(&self) -> Result<Vec<String>> {
        let Found { description, chosen, .. } = self.found()?;
        Ok(chosen.iter().map(|&column| description.schema.columns[column].name.clone()).collect())
    }

    fn splits(&self, request: &Request, split_bytes: &dyn Fn(u64) -> u64) -> Result<Vec<Split>> {
        let found = self.found()?;
        let count = found.description.bytes.div_ceil(split_bytes(found.description.bytes));
        let splits = self.with_planner(|session| self.plan(session, found, request, count))?;
        lock(&self.planner).unread_splits = splits.len();
        Ok(splits)
    }

    fn read(&self, _: &Request, split: &Split, out: &mut dyn FnMut(Batch) -> Result) -> Result {
        let Detail { sql, schema, snapshot } = value::decode(&split.detail)?;
        // Once the planner's snapshot is needed by no other split, it can read one itself.
        let idle = lock(&self.planner).session.take_if(|_| snapshot.is_none());
        let mut session = idle.map_or_else(|| self.session(snapshot.as_deref()), Ok)?;
        let mut planner = lock(&self.planner);
        planner.unread_splits = planner.unread_splits.saturating_sub(1);
        let ended = (planner.unread_splits == 0).then(|| planner.session.take());
        drop((planner, ended));
        let fetched = match schema.columns.is_empty() {
            true => count(&mut session, &sql).and_then(|rows| out(Batch::counted(rows))),
            false => session.fetch(&sql, Arc::new(schema), out),
        };
        fetched.map_err(|error| cannot("read", &self.name, error))
    }
}

/// By `fetch`, which runs no second statement that a condition may hold.
fn count(session: &mut impl Session, sql: &str) -> Result<usize> {
    let (schema, mut rows) =
        (Schema::new([quern_table::Column::new("count", quern_table::Type::Int(64))]), None);
    session.fetch(sql, Arc::new(schema), &mut |batch| {
        rows = rows
            .or((batch.rows() == 1).then(|| batch.columns()[0].get(0).to_string().parse().ok()).flatten());
        Ok(())
    })?;
    rows.ok_or_else(|| Error::new("the server gave no count"))
}
