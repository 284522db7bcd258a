//! An output on a server, whose tasks load a staging table side by side.
//!
//! An attempt is one transaction, which first enters its task in a ledger. So a task's rows are
//! staged once, however often it runs. The commit renames the staging table if the output is new,
//! and otherwise [merges](crate::Merge) it. The driver holds a lock that ends with its connection,
//! by which any later job knows the staging tables of a killed one, and drops them.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, OnceLock};

use quern_core::parallel::lock;
use quern_core::store::{Commit, Mode, Part, Receipt};
use quern_core::{Error, Result, value};
use quern_table::{Batch, Column, Loader, Schema, TableOutput};
use xxhash_rust::xxh3::xxh3_64;

use crate::direct::Direct;
use crate::{Database, Merge, Merging, Session, TableName, cannot};

const PREFIX: &str = "_quern_";
const LEDGER: &str = "_tasks";
/// How long the server may take to notice that a killed job's connection has ended.
const LOCK_SECONDS: u32 = 3;

/// What a session needs in order to stage rows.
pub trait Staging: Merging {
    /// Whether `ALTER TABLE` is part of a transaction. Such a server also adds a key fastest at the end.
    const HAS_TRANSACTIONAL_DDL: bool;

    /// Readies it for writing: rows from a task, or else the driver's statements.
    fn begin_writing(&mut self, is_loader: bool) -> Result;

    /// Takes a lock until it is released or the session ends. Gives `false` after waiting in vain.
    fn try_lock(&mut self, lock: u64, seconds: u32) -> Result<bool>;

    /// Releases a lock.
    fn unlock(&mut self, lock: u64) -> Result;

    /// Ends the session that holds a lock, if any does.
    fn end_holder(&mut self, lock: u64) -> Result;

    /// The type of a new column that holds the values of `column`. `key` is its table's.
    fn column_type(&mut self, column: &Column, key: &[String]) -> Result<String>;

    /// Creates a table, with its key unless that is [added later](Staging::HAS_TRANSACTIONAL_DDL).
    /// One that `is_scratch` need not survive a crash.
    fn create(&mut self, table: &TableName, definitions: &str, schema: &Schema, is_scratch: bool) -> Result;

    /// Gives a table another name in its schema, or fails if that is taken.
    fn rename(&mut self, table: &TableName, name: &TableName) -> Result;

    /// Whether the driver can load these columns of a table batch by batch, with the effect that a merge has.
    fn can_load_directly(&mut self, table: &TableName, columns: &[Column]) -> Result<bool>;

    /// Starts the transaction of a merge. `is_exclusive` keeps other writers out.
    fn begin_merge(&mut self, table: &TableName, is_exclusive: bool) -> Result;

    /// Runs the checks that the server would put off until the commit.
    fn end_merge(&mut self) -> Result {
        Ok(())
    }

    /// Adds rows that have columns of the table. An error about one of them names it.
    fn load(&mut self, table: &TableName, batch: &Batch) -> Result;
}

/// A table of `D` as an output.
pub struct Staged<D: Database> {
    name: String,
    table: String,
    mode: Mode,
    database: D,
    target: OnceLock<Result<Target>>,
    driver: Arc<Mutex<Option<D::Session>>>,
    /// The columns that are loaded [directly](Direct), if any are. The first loader decides.
    direct: OnceLock<Result<Option<Arc<Schema>>>>,
    /// A lock of each session that may hold up an abort. `None` once that has begun.
    sessions: Mutex<Option<Vec<u64>>>,
}

struct Target {
    table: TableName,
    existing: Option<Arc<Schema>>,
    lock: u64,
}

fn staging_tables(beside: &TableName, lock: u64) -> [TableName; 2] {
    ["", LEDGER].map(|suffix| beside.beside(format!("{PREFIX}{lock:016x}{suffix}")))
}

fn drop_staging<S: Session>(session: &mut S, beside: &TableName, lock: u64) -> Result {
    let [rows, ledger] = staging_tables(beside, lock).map(|table| table.sql::<S>());
    session.query(&format!("DROP TABLE IF EXISTS {rows}, {ledger}")).map(drop)
}

fn task_name(Part { attempt, branch, .. }: Part) -> String {
    format!("{:x}-{}-{}-{branch}", attempt.job, attempt.task.stage, attempt.task.index)
}

impl<S: Staging, D: Database<Session = S>> Staged<D> {
    /// `name` is how messages call it. Nothing is asked of the database yet.
    pub fn new(name: String, database: D, table: Option<String>, mode: Mode) -> Result<Self> {
        let table = table.ok_or_else(|| Error::new(format!("{name}: name a table after the database")))?;
        let sessions = Mutex::new(Some(Vec::new()));
        let (target, driver, direct) = Default::default();
        Ok(Self { name, table, mode, database, target, driver, direct, sessions })
    }

    fn failed(&self, error: Error) -> Error {
        cannot("write", &self.name, error)
    }

    /// A session that an abort can end.
    fn session(&self, is_loader: bool) -> Result<S> {
        let (mut session, mark) = (self.database.connect()?, RandomState::new().hash_one(()));
        session
            .begin_writing(is_loader)
            .and_then(|()| session.try_lock(mark, 0))
            .map_err(|error| self.failed(error))?;
        lock(&self.sessions).as_mut().ok_or_else(Error::cancelled)?.push(mark);
        Ok(session)
    }

    fn with_driver<T>(&self, work: impl FnOnce(&mut S, &Target) -> Result<T>) -> Result<T> {
        let (target, mut driver) = (self.target()?, lock(&self.driver));
        work(driver.as_mut().ok_or_else(Error::cancelled)?, target).map_err(|error| self.failed(error))
    }

    fn target(&self) -> Result<&Target> {
        let find =
            || self.find(&mut self.database.connect()?, |_, _| Ok(())).map_err(|error| self.failed(error));
        self.target.get_or_init(find).as_ref().map_err(Error::clone)
    }

    /// `claim` runs before the table is looked at.
    fn find(&self, session: &mut S, claim: impl FnOnce(&mut S, u64) -> Result) -> Result<Target> {
        let table = session.resolve(&self.table)?;
        let lock = xxh3_64(table.sql::<S>().as_bytes());
        claim(session, lock)?;
        let existing = session.describe(&table)?;
        if let Some(obstacle) = existing.as_ref().and_then(|it| it.obstacle.as_ref()) {
            return Err(Error::new(obstacle));
        }
        Ok(Target { table, existing: existing.map(|it| Arc::new(it.schema)), lock })
    }

    fn claim(&self, session: &mut S) -> Result<Target> {
        let target = self.find(session, |session, lock| match session.try_lock(lock, LOCK_SECONDS)? {
            true => Ok(()),
            false => Err(Error::new(
                "it is being written already, by a running job or as another output of this one",
            )),
        })?;
        for name in session.neighbours(&target.table)? {
            let digits = name
                .strip_prefix(PREFIX)
                .map(|rest| rest.trim_end_matches(LEDGER))
                .filter(|it| it.len() == 16);
            let Some(lock) = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok()) else { continue };
            if lock == target.lock {
                drop_staging(session, &target.table, lock)?;
            } else if session.try_lock(lock, 0)? {
                // It may be another user's.
                let _ = drop_staging(session, &target.table, lock);
                session.unlock(lock)?;
            }
        }
        if target.existing.is_some() {
            Merge::check_empty(session, &target.table, self.mode)?;
        }
        let [_, ledger] = staging_tables(&target.table, target.lock);
        let created = session.create(
            &ledger,
            "task varchar(80) NOT NULL PRIMARY KEY, staged bigint",
            &Schema::default(),
            true,
        );
        created.map_err(|error| {
            Error::new(format!(
                "{error}; quern stages rows in a table of its own, so it needs the right to create one"
            ))
        })?;
        Ok(target)
    }

    /// Starts the transaction in which the driver's tasks load the target, if they can.
    fn begin_direct(&self, wanted: &Schema) -> Result<Option<Arc<Schema>>> {
        if !matches!(self.mode, Mode::Create | Mode::Append) || lock(&self.driver).is_none() {
            return Ok(None);
        }
        self.with_driver(|session, Target { table, existing, lock }| {
            // A bulk load does not treat columns that it lacks as an `INSERT` does.
            let written = existing.as_ref().map(|it| it.columns.iter().filter(|it| !it.is_generated).count());
            if written != Some(wanted.columns.len()) || !session.can_load_directly(table, &wanted.columns)? {
                return Ok(None);
            }
            drop_staging(session, table, *lock)?;
            session.begin_merge(table, self.mode == Mode::Create)?;
            Merge::check_empty(session, table, self.mode).map(|()| Some(Arc::new(wanted.clone())))
        })
    }

    /// The staging table's columns. The first loader creates it.
    fn stage(&self, session: &mut S, target: &Target, wanted: &Schema) -> Result<Schema> {
        let [rows, ledger] = staging_tables(&target.table, target.lock);
        // Keeps an abort from running between the look at the ledger and the creation.
        let _sessions =
            Some(lock(&self.sessions)).filter(|sessions| sessions.is_some()).ok_or_else(Error::cancelled)?;
        if let Some(staged) = session.describe(&rows)? {
            return Ok(staged.schema);
        }
        session.query(&format!("SELECT 1 FROM {} LIMIT 1", ledger.sql::<S>()))?;
        let mut define = |column: &Column| {
            let nullity = if column.is_nullable { "NULL" } else { "NOT NULL" };
            Ok(format!("{} {} {nullity}", S::quote(&column.name), session.column_type(column, &wanted.key)?))
        };
        let definitions = wanted.columns.iter().map(&mut define).collect::<Result<Vec<_>>>()?.join(", ");
        // A loader in another process may be quicker.
        let created = session.create(&rows, &definitions, wanted, target.existing.is_some());
        session
            .describe(&rows)?
            .map(|staged| staged.schema)
            .ok_or_else(|| created.err().unwrap_or_else(Error::cancelled))
    }

    fn check_ledger(session: &mut S, ledger: &TableName, receipts: &[Receipt]) -> Result {
        let mut staged = session.query(&format!("SELECT task, staged FROM {}", ledger.sql::<S>()))?;
        let row =
            |receipt: &Receipt| vec![Some(task_name(receipt.part)), Some(receipt.volume.records.to_string())];
        let mut claimed = Vec::from_iter(receipts.iter().map(row));
        staged.sort();
        claimed.sort();
        if staged == claimed {
            Ok(())
        } else {
            Err(Error::new(
                "two attempts of a task gave different rows, or another job's task has added some",
            ))
        }
    }
}

impl<S: Staging, D: Database<Session = S>> Commit for Staged<D> {
    fn begin(&self) -> Result {
        let mut session = self.session(false)?;
        let target = self.claim(&mut session).map_err(|error| self.failed(error))?;
        self.target.get_or_init(|| Ok(target));
        *lock(&self.driver) = Some(session);
        Ok(())
    }

    fn prepare(&self, receipts: Vec<Receipt>) -> Result {
        if matches!(self.direct.get(), Some(Ok(Some(_)))) {
            return self.with_driver(|session, _| session.end_merge());
        }
        let (columns, key): (Vec<String>, Vec<String>) =
            receipts.first().map(|it| value::decode(&it.detail)).transpose()?.unwrap_or_default();
        self.with_driver(|session, Target { table, existing, lock }| {
            let [rows, ledger] = staging_tables(table, *lock);
            Self::check_ledger(session, &ledger, &receipts)?;
            let add_key = |session: &mut S, table: &TableName| match key.is_empty()
                || !S::HAS_TRANSACTIONAL_DDL
            {
                true => Ok(()),
                false => session
                    .query(&format!("ALTER TABLE {} ADD PRIMARY KEY ({})", table.sql::<S>(), S::list(&key)))
                    .map(drop),
            };
            let merge = Merge { target: table, mode: self.mode, columns: &columns, key: &key };
            if existing.is_some() {
                if !receipts.is_empty() && merge.matches_rows(session)? {
                    add_key(session, &rows)?;
                }
                session.begin_merge(table, self.mode != Mode::Append)?;
                if receipts.is_empty() {
                    merge.clear(session)
                } else {
                    merge.run(session, &rows.sql::<S>())
                }?;
                session.end_merge()
            } else if S::HAS_TRANSACTIONAL_DDL {
                session.query("BEGIN")?;
                session.rename(&rows, table).and_then(|()| add_key(session, table))
            } else {
                Ok(())
            }
        })
    }

    fn commit(&self) -> Result {
        self.with_driver(|session, Target { table, existing, lock }| {
            match existing.is_some() || S::HAS_TRANSACTIONAL_DDL {
                true => session.query("COMMIT").map(drop).map_err(|error| {
                    Error::new(format!("{error}; if the connection broke, the server may have committed all rows, so look before you run again"))
                })?,
                false => session.rename(&staging_tables(table, *lock)[0], table)?,
            }
            // If this fails the output is still right, and the next job cleans up.
            let _ = drop_staging(session, table, *lock).and_then(|()| session.unlock(*lock));
            Ok(())
        })
    }

    /// On a session of its own, since the others may be busy or broken.
    fn abort(&self) -> Result {
        let (marks, Target { table, lock: claim, .. }) =
            (lock(&self.sessions).take().unwrap_or_default(), self.target()?);
        let mut session = self.database.connect()?;
        let clean_up = || {
            marks.into_iter().try_for_each(|mark| session.end_holder(mark))?;
            // The server lets go of the lock when it has rolled the driver back, which can take long.
            if session.try_lock(*claim, 10 * LOCK_SECONDS)? {
                drop_staging(&mut session, table, *claim)?;
                session.unlock(*claim)?;
            }
            Ok(())
        };
        clean_up().map_err(|error| cannot("drop the staging tables of", &self.name, error))
    }
}

impl<S: Staging, D: Database<Session = S>> TableOutput for Staged<D> {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn existing(&self) -> Result<Option<Arc<Schema>>> {
        Ok(self.target()?.existing.clone())
    }

    fn loader(&self, part: Part, wanted: &Schema) -> Result<Box<dyn Loader>> {
        let target = self.target()?;
        if let Some(schema) = self.direct.get_or_init(|| self.begin_direct(wanted)).clone()? {
            let (name, driver, table) = (self.name.clone(), self.driver.clone(), target.table.clone());
            return Ok(Box::new(Direct { name, driver, table, schema }));
        }
        let mut session = self.session(true)?;
        let [rows, ledger] = staging_tables(&target.table, target.lock);
        let (ledger, task) = (ledger.sql::<S>(), task_name(part));
        let mut start = || {
            let schema = Schema { key: wanted.key.clone(), ..self.stage(&mut session, target, wanted)? };
            session.query("BEGIN")?;
            // This waits for another attempt that is under way, and fails if that succeeds.
            let Err(error) = session.query(&format!("INSERT INTO {ledger} VALUES ('{task}', 0)")) else {
                return Ok((schema, false));
            };
            let _ = session.query("ROLLBACK");
            let staged = session.value(&format!("SELECT 1 FROM {ledger} WHERE task = '{task}'"));
            if matches!(staged, Ok(Some(_))) { Ok((schema, true)) } else { Err(error) }
        };
        let (schema, is_staged) = start().map_err(|error| self.failed(error))?;
        let session = (!is_staged).then_some(session);
        Ok(Box::new(Attempt {
            name: self.name.clone(),
            session,
            schema: Arc::new(schema),
            rows,
            ledger,
            task,
            loaded: 0,
        }))
    }
}

/// An error that is not about a row names the output.
pub(crate) fn load(session: &mut impl Staging, table: &TableName, batch: &Batch, output: &str) -> Result {
    let loaded = session.load(table, batch);
    loaded.map_err(|error| if batch.blamed_row().is_some() { error } else { cannot("write", output, error) })
}

struct Attempt<S> {
    name: String,
    /// `None` if another attempt has staged the task's rows.
    session: Option<S>,
    schema: Arc<Schema>,
    rows: TableName,
    ledger: String,
    task: String,
    loaded: usize,
}

impl<S: Staging> Loader for Attempt<S> {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn load(&mut self, batch: &Batch) -> Result {
        self.loaded += batch.rows();
        self.session.as_mut().map_or(Ok(()), |session| load(session, &self.rows, batch, &self.name))
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        let Self { name, session, schema, ledger, task, loaded, .. } = *self;
        if let Some(mut session) = session {
            let entered =
                session.query(&format!("UPDATE {ledger} SET staged = {loaded} WHERE task = '{task}'"));
            entered.and_then(|_| session.query("COMMIT")).map_err(|error| cannot("write", &name, error))?;
        }
        value::to_bytes(&(schema.names(), &schema.key))
    }
}
