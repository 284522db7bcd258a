//! A table or query as an input.

mod rows;
mod scan;

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use quern_core::store::Split;
use quern_core::{Error, Options, Result, Url, value};
use quern_table::{Batch, Columns, Request, Table};
pub use rows::for_each_row;
pub use scan::{PageSize, Scan};
use serde::{Deserialize, Serialize};

use self::rows::Selection;
use crate::catalog::{self, CqlTable};
use crate::cluster::Cluster;
use crate::columns::{self, CqlColumn, Role};
use crate::cql_type::{CqlType, Native, quote};
use crate::ring::{self, Position};
use crate::{Place, write};

const MAX_SPLITS: u64 = 10_000;
/// Sizes are estimates that leave out what is still in memory, so no table is taken for smaller.
const LEAST_BYTES: u64 = 64 << 20;

pub struct Input {
    place: Place,
    query: Option<String>,
    columns: Option<Vec<String>>,
    filter: Option<String>,
    page_size: PageSize,
    needs_history: AtomicBool,
    found: OnceLock<Result<Found>>,
}

struct Found {
    /// `None` for a query.
    table: Option<CqlTable>,
    columns: Vec<CqlColumn>,
    chosen: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
struct Detail {
    cql: String,
    selection: Selection,
    /// For a statement with the two markers.
    tokens: Option<Range<Position>>,
}

impl Input {
    pub fn new(place: Place, options: &mut Options<'_>) -> Result<Self> {
        let trimmed = |cql: String| cql.trim().trim_end_matches(';').trim_end().to_owned();
        let (query, filter) =
            (options.verbatim("query")?.map(trimmed), options.verbatim("where")?.map(trimmed));
        if query.is_some() && (place.table.is_some() || filter.is_some()) {
            return Err(Error::new(format!(
                "{}: a `query` takes the place of the table and of `where`",
                place.name
            )));
        }
        let rows = |text: &str| {
            text.parse().ok().filter(|rows| *rows > 0).ok_or_else(|| "give a number of rows".to_owned())
        };
        Ok(Self {
            place,
            query,
            columns: options.names("columns")?,
            filter,
            page_size: PageSize::new(options.take("page_size", rows)?),
            needs_history: AtomicBool::new(false),
            found: OnceLock::new(),
        })
    }

    fn found(&self) -> Result<&Found> {
        let find = || self.find().map_err(|error| self.place.cannot("read", error));
        self.found.get_or_init(find).as_ref().map_err(Error::clone)
    }

    fn find(&self) -> Result<Found> {
        let cluster = self.place.cluster()?;
        let (table, columns) = match &self.query {
            Some(query) => (None, self.describe_query(cluster, query)?),
            None => {
                let (keyspace, name) = self.place.keyspace_and_table()?;
                let table = catalog::describe(cluster, keyspace, name)?;
                let table =
                    table.map_err(|advice| Error::new(format!("there is no such table; {advice}")))?;
                (Some(table.clone()), table.columns)
            }
        };
        let names = Vec::from_iter(columns.iter().map(|column| column.name.clone()));
        let chosen = match &self.columns {
            Some(wanted) => {
                wanted.iter().map(|name| Columns::new(&names).require(name)).collect::<Result<_>>()?
            }
            None => (0..names.len()).collect(),
        };
        Ok(Found { table, columns, chosen })
    }

    fn describe_query(&self, cluster: &Cluster, query: &str) -> Result<Vec<CqlColumn>> {
        if !query.get(..6).is_some_and(|word| word.eq_ignore_ascii_case("select")) {
            return Err(Error::new("a `query` starts with SELECT"));
        }
        if let Some(keyspace) = &self.place.keyspace {
            let keyspace = catalog::keyspace(cluster, keyspace)?;
            cluster.network.wait(cluster.session.use_keyspace(keyspace, true)).map_err(Error::new)?;
        }
        let specs = cluster.prepare(query)?.get_current_result_set_col_specs();
        let columns = specs.get().iter().map(|spec| {
            let unknown = || Error::new(format!("quern does not know the type of `{}`", spec.name()));
            let kind = CqlType::of_result(spec.typ()).ok_or_else(unknown)?;
            Ok(CqlColumn { name: spec.name().to_owned(), kind, role: Role::Regular })
        });
        columns.collect()
    }

    /// Whether a query has the two markers for a range of tokens.
    fn takes_tokens(cluster: &Cluster, query: &str) -> Result<bool> {
        let (statement, unspaced) = (cluster.prepare(query)?, query.replace(char::is_whitespace, ""));
        let markers = Vec::from_iter(statement.get_variable_col_specs().iter().map(|spec| spec.name()));
        let are_ends = unspaced.split_once(")>?").is_some_and(|(_, rest)| rest.contains(")<=?"));
        match markers[..] {
            [] => Ok(false),
            ["partition key token", "partition key token"]
                if are_ends && cluster.ring.partitioner.is_some() =>
            {
                Ok(true)
            }
            _ => Err(Error::new(
                "the only markers that a `query` may have are `token(key) > ? AND token(key) <= ?`",
            )),
        }
    }

    /// The statement for `columns` of a table, and whether it takes tokens.
    fn select(&self, cluster: &Cluster, table: &CqlTable, columns: &str) -> Result<(String, bool)> {
        let (select, tokens) = (format!("SELECT {columns} FROM {}", table.cql), table.token_range());
        let can_split = cluster.ring.partitioner.is_some();
        let Some(filter) = &self.filter else {
            return Ok((if can_split { format!("{select} WHERE {tokens}") } else { select }, can_split));
        };
        let start =
            filter.to_ascii_uppercase().strip_suffix("ALLOW FILTERING").map_or(filter.len(), str::len);
        // The line end keeps a comment from swallowing what follows.
        let plain = format!("{select} WHERE {}\n", &filter[..start]);
        // What the server takes without filtering names its partitions, or has an index.
        let (split, filtered) =
            (format!("{plain}AND {tokens} ALLOW FILTERING"), format!("{plain}ALLOW FILTERING"));
        for (cql, takes_tokens) in [(plain, false), (split, true)] {
            match cluster.prepare(&cql) {
                Ok(_) if can_split || !takes_tokens => return Ok((cql, takes_tokens)),
                Err(failure) if !failure.is_invalid() => return Err(failure.into()),
                _ => {}
            }
        }
        Ok(cluster.prepare(&filtered).map(|_| (filtered, false))?)
    }

    fn plan(&self, found: &Found, request: &Request, split_bytes: &dyn Fn(u64) -> u64) -> Result<Vec<Split>> {
        let (cluster, places) =
            (self.place.cluster()?, Vec::from_iter(request.columns.iter().map(|&at| found.chosen[at])));
        let mut selection = Selection {
            schema: columns::schema(&found.columns).select(&places),
            columns: places.iter().map(|&place| (place, found.columns[place].kind.clone())).collect(),
            with_history: Vec::new(),
        };
        let (cql, takes_tokens) = match (&found.table, &self.query) {
            (Some(table), _) => {
                let list = self.expressions(cluster, table, &mut selection)?;
                self.select(cluster, table, &list)?
            }
            (None, query) => query
                .clone()
                .map(|query| Self::takes_tokens(cluster, &query).map(|it| (query, it)))
                .transpose()?
                .unwrap_or_default(),
        };
        let bytes = found.table.as_ref().map_or(0, |table| catalog::size(cluster, table)).max(LEAST_BYTES);
        let ranges = match cluster.ring.partitioner.filter(|_| takes_tokens) {
            Some(partitioner) => {
                ring::divide(partitioner.all(), bytes.div_ceil(split_bytes(bytes)).min(MAX_SPLITS))
                    .map(Some)
                    .collect()
            }
            None => vec![None],
        };
        let count = ranges.len();
        let split = |(index, tokens)| {
            let detail = value::to_bytes(&Detail { cql: cql.clone(), selection: selection.clone(), tokens })?;
            Ok(Split { bytes: None, label: format!("{}, part {index} of {count}", self.place.name), detail })
        };
        (1..).zip(ranges).map(split).collect()
    }

    /// What to select for `selection`, whose places become those in the result.
    fn expressions(&self, cluster: &Cluster, table: &CqlTable, selection: &mut Selection) -> Result<String> {
        let mut expressions = Vec::new();
        let mut history = String::new();
        for (index, (place, kind)) in selection.columns.iter_mut().enumerate() {
            let column = &table.columns[std::mem::replace(place, index)];
            expressions.push(quote(&column.name));
            if self.needs_history.load(Ordering::Relaxed)
                && !column.role.is_key()
                && *kind != CqlType::Native(Native::Counter)
            {
                history.push_str(&format!(", WRITETIME({0}), TTL({0})", quote(&column.name)));
                selection.with_history.push(index);
            }
        }
        if expressions.is_empty() {
            // Rows are counted page by page, since `count(*)` cannot go on after a timeout.
            return Ok(quote(&table.columns[0].name));
        }
        let list = expressions.join(", ") + &history;
        match (!history.is_empty()).then(|| cluster.prepare(&format!("SELECT {list} FROM {}", table.cql))) {
            Some(Err(failure)) if failure.is_invalid() => Err(Error::new(format!(
                "{}; to copy without write times and TTLs, add `?timestamp=now&ttl=0` to the output",
                Error::from(failure)
            ))),
            _ => Ok(list),
        }
    }

    fn fetch(&self, request: &Request, split: &Split, out: &mut dyn FnMut(Batch) -> Result) -> Result {
        let (Detail { cql, selection, tokens }, cluster) =
            (value::decode(&split.detail)?, self.place.cluster()?);
        // The writer of a copy relies on the rows of a partition following each other.
        let is_ordered = request.limit.is_some() || !selection.with_history.is_empty();
        let mut scan = Scan::new(cluster, cluster.prepare(&cql)?, tokens, &self.page_size, is_ordered);
        let (mut rows, mut wanted) = (rows::Rows::new(selection), request.limit.unwrap_or(u64::MAX));
        while let Some(page) = scan.next_page()? {
            rows.add(&page, out)?;
            wanted = wanted.saturating_sub(page.rows_num() as u64);
            if wanted == 0 {
                break;
            }
        }
        out(rows.finish()?)
    }
}

impl Table for Input {
    fn name(&self) -> String {
        self.place.name.clone()
    }

    fn columns(&self) -> Result<Vec<String>> {
        let Found { columns, chosen, .. } = self.found()?;
        Ok(chosen.iter().map(|&column| columns[column].name.clone()).collect())
    }

    fn may_feed(&self, output: &Url) {
        self.needs_history.fetch_or(write::takes_history(output), Ordering::Relaxed);
    }

    fn note(&self) -> Option<String> {
        Some(format!("{} was read at {}", self.place.name, self.place.login.consistency_name()))
    }

    fn splits(&self, request: &Request, split_bytes: &dyn Fn(u64) -> u64) -> Result<Vec<Split>> {
        self.plan(self.found()?, request, split_bytes).map_err(|error| self.place.cannot("read", error))
    }

    fn read(&self, request: &Request, split: &Split, out: &mut dyn FnMut(Batch) -> Result) -> Result {
        // A query may rely on the keyspace that this makes the session's.
        self.found()?;
        self.fetch(request, split, out).map_err(|error| self.place.cannot("read", error))
    }
}
