//! A table as an output. Every write is an upsert that may be repeated.
//!
//! An overwrite writes the new rows over the old, and at the commit deletes from each partition
//! what is older than the job.

mod clock;
mod mutations;
mod planner;
mod sender;
mod statements;
mod window;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};

pub use mutations::Values;
use quern_core::parallel::lock;
use quern_core::store::{Commit, Mode, Part, Receipt};
use quern_core::{Error, Options, Result, Url, value};
use quern_table::{Batch, Cell, Converter, Loader, Schema, TableOutput, Type};

use self::mutations::{Mutations, Slot, Time};
use self::planner::Planner;
use self::sender::Sender;
use crate::Place;
use crate::catalog::{self, CqlTable};
use crate::cluster::Cluster;
use crate::columns::{self, Role};
use crate::cql_type::{CqlType, Native};
use crate::read::{PageSize, Scan, for_each_row};

/// Twenty years, which is the server's limit.
const MAX_TTL: i32 = 630_720_000;
const OLD_ROWS: &str =
    "an overwrite tells old rows by their write times, so the new ones must get the present time";

/// What the URL says of every cell.
#[derive(Clone, Copy)]
struct Settings {
    time: Option<Time>,
    ttl: Option<i32>,
    deletes_nulls: bool,
}

pub struct Output {
    place: Place,
    mode: Mode,
    settings: Settings,
    existing: OnceLock<Result<Option<CqlTable>>>,
    created: Mutex<Option<CqlTable>>,
    /// Only the driver knows that.
    was_empty: AtomicBool,
    /// No cell of the job is older.
    start: AtomicI64,
}

/// Whether a table that is copied to `output` should bring its cells' write times and TTLs.
pub fn takes_history(output: &Url) -> bool {
    output.scheme() == "cassandra" && !["timestamp", "ttl"].iter().all(|name| output.options().has(name))
}

fn parse_time(text: &str) -> Result<Time, String> {
    let instant = Type::Timestamp { has_nanos: false, is_utc: true };
    match (text.parse(), Converter::default().convert(Cell::Field(text), &instant)) {
        _ if text.eq_ignore_ascii_case("now") => Ok(Time::Now),
        (Ok(micros), _) => Ok(Time::At(micros)),
        (_, Ok(Cell::Timestamp(moment))) if moment.is_real() => Ok(Time::At(moment.micros)),
        _ => Err("give `now`, microseconds since 1970, or a time like 2027-01-31T14:05:00Z".to_owned()),
    }
}

impl Output {
    pub fn new(place: Place, options: &mut Options<'_>, mode: Mode) -> Result<Self> {
        let seconds = |text: &str| {
            let ttl = text.parse().ok().filter(|ttl| (0..=MAX_TTL).contains(ttl));
            ttl.ok_or_else(|| format!("give seconds up to {MAX_TTL}, or 0 for ever"))
        };
        let settings = Settings {
            time: options.take("timestamp", parse_time)?,
            ttl: options.take("ttl", seconds)?,
            deletes_nulls: options.choice("nulls", &[("skip", false), ("delete", true)])?.unwrap_or(false),
        };
        let (existing, created, was_empty) = Default::default();
        Ok(Self { place, mode, settings, existing, created, was_empty, start: AtomicI64::new(clock::now()) })
    }

    fn failed(&self, error: Error) -> Error {
        self.place.cannot("write", error)
    }

    fn table(&self) -> Result<Option<&CqlTable>> {
        let describe = || {
            let (keyspace, name) = self.place.keyspace_and_table()?;
            Ok(catalog::describe(self.place.cluster()?, keyspace, name)?.ok())
        };
        let described = self.existing.get_or_init(|| describe().map_err(|error| self.failed(error)));
        described.as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    fn check(&self, table: &CqlTable) -> Result {
        if let Some(counter) = table.columns.iter().find(|it| it.kind == CqlType::Native(Native::Counter)) {
            return Err(Error::new(format!(
                "`{}` is a counter, which a repeated write would raise twice; write to a table with a bigint instead",
                counter.name
            )));
        }
        if matches!(self.mode, Mode::Create | Mode::Overwrite) {
            self.was_empty.store(is_empty(self.place.cluster()?, table)?, SeqCst);
        }
        if self.mode == Mode::Create && !self.was_empty.load(SeqCst) {
            return Err(Error::new(
                "it already holds rows; choose another table, or add --mode upsert or overwrite",
            ));
        }
        Ok(())
    }

    fn has_old_rows(&self) -> bool {
        self.mode == Mode::Overwrite && !self.was_empty.load(SeqCst)
    }

    /// The first loader makes it.
    fn create(&self, part: Part, wanted: &Schema) -> Result<CqlTable> {
        let (cluster, (keyspace, name)) = (self.place.cluster()?, self.place.keyspace_and_table()?);
        let mut created = lock(&self.created);
        if let Some(table) = &*created {
            return Ok(table.clone());
        }
        let (job, hash) =
            (part.attempt.job, BuildHasherDefault::<DefaultHasher>::new().hash_one((keyspace, name)));
        let mut id = format!("{job:016x}{hash:016x}");
        [20, 16, 12, 8].into_iter().for_each(|at| id.insert(at, '-'));
        catalog::create(cluster, keyspace, name, &columns::for_new_table(wanted)?, &id)?;
        let table = catalog::describe(cluster, keyspace, name)?.map_err(|_| Error::new("it was dropped"))?;
        Ok(created.insert(table).clone())
    }

    fn attempt(&self, part: Part, wanted: &Schema, existing: Option<&CqlTable>) -> Result<Attempt> {
        let mut table = existing.cloned().map_or_else(|| self.create(part, wanted), Ok)?;
        let key = columns::schema(&table.columns).key;
        if key.iter().any(|name| !wanted.key.contains(name)) || wanted.key.len() != key.len() {
            return Err(Error::new(format!(
                "its key is {}, and the job must write all of that",
                key.join(", ")
            )));
        }
        let has_statics = table.columns.iter().any(|column| column.role == Role::Static);
        table.columns.retain(|column| existing.is_none() || wanted.position(&column.name).is_some());
        if let Some(Time::At(_)) = self.settings.time {
            if let Some(list) = table.columns.iter().find(|column| matches!(column.kind, CqlType::List(_))) {
                return Err(Error::new(format!(
                    "a write that is repeated with one `timestamp` would double the list `{}`; leave the option out",
                    list.name
                )));
            } else if self.has_old_rows() {
                return Err(Error::new(format!("{OLD_ROWS}; leave `timestamp` out")));
            }
        }
        let mut schema = columns::schema(&table.columns);
        for (column, of_table) in schema.columns.iter_mut().zip(&table.columns) {
            column.is_nullable = of_table.role != Role::Partition && (has_statics || !of_table.role.is_key());
        }
        let cluster = self.place.cluster()?.clone();
        Ok(Attempt {
            name: self.place.name.clone(),
            schema: Arc::new(schema),
            refuses_history: self.has_old_rows() && self.settings.time.is_none(),
            start: clock::now(),
            sender: Sender::new(cluster.clone(), part.attempt.number),
            planner: Planner::new(cluster, table, self.settings, self.mode != Mode::Create),
        })
    }

    fn delete_old_rows(&self, table: &CqlTable) -> Result {
        let (cluster, key) = (self.place.cluster()?, table.partition_key());
        let delete = cluster.prepare(&format!(
            "DELETE FROM {} USING TIMESTAMP ? WHERE {}",
            table.cql,
            statements::matching(key)
        ))?;
        let (page_size, sender) = (PageSize::new(None), Sender::new(cluster.clone(), 0));
        let mut partitions = scan(cluster, table, &format!("DISTINCT {}", columns::list(key)), &page_size)?;
        let before = Time::At(self.start.load(SeqCst) - 1);
        while let Some(page) = partitions.next_page()? {
            let mut mutations = Mutations::new(cluster.ring.partitioner);
            for_each_row(&page, |values| {
                let key =
                    Vec::from_iter(values.iter().map(|value| mutations.keep(value.unwrap_or_default())));
                mutations.add(&delete, [Slot::Time].iter().chain(&key).copied(), before, None, None);
                mutations.end_row(0, &key, 0);
                Ok(())
            })?;
            sender.send(mutations).map_err(|(_, error)| error)?;
        }
        Ok(())
    }
}

fn scan<'a>(
    cluster: &'a Cluster,
    table: &CqlTable,
    columns: &str,
    page_size: &'a PageSize,
) -> Result<Scan<'a>> {
    let tokens = cluster.ring.partitioner.map(|partitioner| partitioner.all());
    let condition = tokens.as_ref().map(|_| format!(" WHERE {}", table.token_range())).unwrap_or_default();
    let statement = cluster.prepare(&format!("SELECT {columns} FROM {}{condition}", table.cql))?;
    Ok(Scan::new(cluster, statement, tokens, page_size, false))
}

fn is_empty(cluster: &Cluster, table: &CqlTable) -> Result<bool> {
    let page_size = PageSize::new(Some(1));
    let mut rows = scan(cluster, table, &columns::list(table.partition_key()), &page_size)?;
    while let Some(page) = rows.next_page()? {
        if page.rows_num() > 0 {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Commit for Output {
    fn begin(&self) -> Result {
        let Some(table) = self.table()? else {
            self.was_empty.store(true, SeqCst);
            return Ok(());
        };
        self.check(table).map_err(|error| self.failed(error))
    }

    /// The clocks of other machines may be behind this one's.
    fn prepare(&self, receipts: Vec<Receipt>) -> Result {
        for receipt in receipts {
            self.start.fetch_min(value::decode(&receipt.detail)?, SeqCst);
        }
        Ok(())
    }

    fn commit(&self) -> Result {
        let old = self.table()?.filter(|_| self.has_old_rows());
        old.map_or(Ok(()), |table| self.delete_old_rows(table))
            .map_err(|error| self.place.cannot("delete the old rows of", error))
    }

    fn abort(&self) -> Result {
        Ok(())
    }
}

impl TableOutput for Output {
    fn name(&self) -> String {
        self.place.name.clone()
    }

    fn existing(&self) -> Result<Option<Arc<Schema>>> {
        Ok(self.table()?.map(|table| Arc::new(columns::schema(&table.columns))))
    }

    fn is_transactional(&self) -> bool {
        false
    }

    /// The server sorts the columns after the key by their names.
    fn has_column_order(&self) -> bool {
        let table = self.table().ok().flatten();
        table.is_none_or(|table| table.columns.iter().filter(|column| !column.role.is_key()).count() < 2)
    }

    fn loader(&self, part: Part, wanted: &Schema) -> Result<Box<dyn Loader>> {
        Ok(Box::new(self.attempt(part, wanted, self.table()?).map_err(|error| self.failed(error))?))
    }
}

struct Attempt {
    name: String,
    schema: Arc<Schema>,
    refuses_history: bool,
    start: i64,
    planner: Planner,
    sender: Sender,
}

impl Loader for Attempt {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn vet(&self, batch: &Batch) -> Result {
        if self.refuses_history && batch.history.iter().any(Option::is_some) {
            return Err(Error::io(
                "write",
                &self.name,
                format_args!("{OLD_ROWS}; add `?timestamp=now`, or truncate it first"),
            ));
        }
        Ok(())
    }

    fn load(&mut self, batch: &Batch) -> Result {
        let sent = self.planner.plan(batch).and_then(|mutations| {
            self.sender.send(mutations).map_err(|(row, error)| match row {
                Some(row) => batch.blame(row, None, error),
                None => error,
            })
        });
        sent.map_err(
            |error| if batch.blamed_row().is_some() { error } else { Error::io("write", &self.name, error) },
        )
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        value::to_bytes(&self.start)
    }
}
