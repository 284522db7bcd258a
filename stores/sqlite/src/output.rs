//! A table as an output. SQLite has one writer at a time, so the parts wait in a spool, and the
//! driver inserts them in one transaction. A killed job leaves nothing but the journal that undoes it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use quern_core::parallel::lock;
use quern_core::spool::{Held, Spool};
use quern_core::store::{Commit, Mode, Part, Receipt, Resources};
use quern_core::{Error, Result, value};
use quern_relational::{Merge, Session, TableName};
use quern_table::{Batch, Cell, Column, Loader, Schema, TableOutput, Type};
use rusqlite::types::ValueRef;

use crate::session::{Connection, failed};
use crate::types::{self, Affinity, Storer};

const STAGED: &str = "temp.quern_staged";

pub struct Output {
    name: String,
    path: String,
    table: TableName,
    mode: Mode,
    spool: Spool,
    existing: OnceLock<Result<Option<Arc<Schema>>>>,
    transaction: Mutex<Option<Arc<Transaction>>>,
}

/// A job's outputs in one file share it, since a second could not begin before the first had ended.
struct Transaction {
    /// `None` once it has ended.
    session: Mutex<Option<Connection>>,
    made_the_file: bool,
}

impl Output {
    pub fn new(name: String, path: &str, table: String, mode: Mode, resources: &Resources) -> Self {
        let (path, table, spool) =
            (path.to_owned(), TableName { space: "main".to_owned(), name: table }, Spool::new(resources));
        Self { name, path, table, mode, spool, existing: OnceLock::new(), transaction: Mutex::default() }
    }

    fn failed(&self, error: Error) -> Error {
        Error::io("write", &self.name, error)
    }

    fn look(&self) -> Result<Option<Arc<Schema>>> {
        let directory = std::path::Path::new(&self.path).with_file_name(".");
        match std::fs::exists(&self.path) {
            Ok(false) if directory.is_dir() => return Ok(None),
            Ok(false) => return Err(Error::new("its directory does not exist")),
            _ => {}
        }
        let mut session = Connection::open(&self.path, false)?;
        let Some(table) = session.describe(&self.table)? else { return Ok(None) };
        table.obstacle.map_or(Ok(()), |obstacle| Err(Error::new(obstacle)))?;
        Merge::check_empty(&mut session, &self.table, self.mode).map(|()| Some(Arc::new(table.schema)))
    }

    /// A job prepares all its outputs on one thread.
    fn transaction(&self) -> Result<Arc<Transaction>> {
        thread_local!(static OPEN: RefCell<BTreeMap<PathBuf, Weak<Transaction>>> = RefCell::default());
        let made_the_file = !std::path::Path::new(&self.path).exists();
        let mut session = Connection::open(&self.path, true)?;
        let file = std::fs::canonicalize(&self.path).map_err(Error::new)?;
        let shared =
            OPEN.with_borrow(|open| open.get(&file)?.upgrade()).filter(|it| lock(&it.session).is_some());
        let transaction = match shared {
            Some(shared) => shared,
            None => {
                // A row may come before the one that it refers to, even in another output.
                for sql in [
                    "PRAGMA foreign_keys = on",
                    "PRAGMA cache_size = -16000",
                    "BEGIN IMMEDIATE",
                    "PRAGMA defer_foreign_keys = on",
                ] {
                    session.query(sql)?;
                }
                Arc::new(Transaction { session: Mutex::new(Some(session)), made_the_file })
            }
        };
        OPEN.with_borrow_mut(|open| open.insert(file, Arc::downgrade(&transaction)));
        Ok(lock(&self.transaction).insert(transaction).clone())
    }

    fn write(&self, session: &mut Connection, receipts: &[Receipt]) -> Result {
        let parts = receipts
            .iter()
            .map(|receipt| value::decode(&receipt.detail))
            .collect::<Result<Vec<(Schema, Vec<Held>)>>>()?;
        let (exists, schema) =
            (self.existing()?.is_some(), parts.first().map(|(schema, _)| schema.clone()).unwrap_or_default());
        let (columns, table) = (schema.names(), self.table.sql::<Connection>());
        let merge = Merge { target: &self.table, mode: self.mode, columns: &columns, key: &schema.key };
        let is_staged = exists && !parts.is_empty() && merge.matches_rows(session)?;
        match (exists, is_staged) {
            (false, _) => create(session, &table, &schema)?,
            (true, true) => create(session, STAGED, &schema)?,
            (true, false) => merge.clear(session)?,
        }
        for (of_part, held) in parts {
            // A new table has the types of its first part, by which the others were not stored.
            if of_part.columns.len() != columns.len()
                || of_part.columns.iter().any(|column| !schema.columns.contains(column))
            {
                return Err(Error::new("its rows differ in their columns or types; give all the same"));
            }
            let stored =
                Schema::new(of_part.columns.iter().map(|column| Column::new(&column.name, Type::Any)));
            let stored = Arc::new(Schema { key: of_part.key, ..stored });
            for held in held {
                lock(&self.transaction).as_ref().ok_or_else(Error::cancelled)?;
                insert(
                    session,
                    if is_staged { STAGED } else { &table },
                    &Batch::from_bytes(&self.spool.load(held)?, stored.clone())?,
                )?;
            }
        }
        if is_staged {
            merge.run(session, STAGED)?;
            session.query(&format!("DROP TABLE {STAGED}"))?;
        }
        Ok(())
    }
}

fn create(session: &mut Connection, table: &str, schema: &Schema) -> Result {
    let define = |column: &Column| {
        // The type may come from a file. In quotes it is only ever a name.
        let declared = column
            .declared_in(types::SYSTEM)
            .filter(|it| !it.is_empty())
            .map(Connection::quote)
            .unwrap_or_default();
        format!(
            "{} {declared}{}",
            Connection::quote(&column.name),
            if column.is_nullable { "" } else { " NOT NULL" }
        )
    };
    let key = (!schema.key.is_empty()).then(|| format!("PRIMARY KEY ({})", Connection::list(&schema.key)));
    let definitions = Vec::from_iter(schema.columns.iter().map(define).chain(key)).join(", ");
    session.query(&format!("CREATE TABLE {table} ({definitions})")).map(drop)
}

fn insert(session: &Connection, table: &str, batch: &Batch) -> Result {
    let (columns, marks) =
        (Connection::list(&batch.schema().names()), vec!["?"; batch.columns().len()].join(", "));
    let mut statement = session
        .0
        .prepare(&format!("INSERT OR ABORT INTO {table} ({columns}) VALUES ({marks})"))
        .map_err(failed)?;
    for row in 0..batch.rows() {
        let values = batch.row(row).map(|cell| match cell {
            Cell::Int(number) => ValueRef::Integer(number),
            Cell::Double(number) => ValueRef::Real(number),
            Cell::Text(text) => ValueRef::Text(text.as_bytes()),
            Cell::Bytes(bytes) => ValueRef::Blob(bytes),
            _ => ValueRef::Null,
        });
        statement
            .execute(rusqlite::params_from_iter(values))
            .map_err(|error| batch.blame(row, None, error))?;
    }
    Ok(())
}

impl Commit for Output {
    fn begin(&self) -> Result {
        self.existing().map(drop)
    }

    fn prepare(&self, receipts: Vec<Receipt>) -> Result {
        let transaction = self.transaction().map_err(|error| self.failed(error))?;
        let mut session = lock(&transaction.session);
        self.write(session.as_mut().ok_or_else(Error::cancelled)?, &receipts)
            .map_err(|error| self.failed(error))
    }

    fn commit(&self) -> Result {
        let transaction = lock(&self.transaction).clone();
        let Some(mut session) = transaction.and_then(|it| lock(&it.session).take()) else { return Ok(()) };
        session.query("COMMIT").map(drop).map_err(|error| self.failed(error))
    }

    fn abort(&self) -> Result {
        let Some(transaction) = lock(&self.transaction).take() else { return Ok(()) };
        drop(lock(&transaction.session).take());
        if transaction.made_the_file && std::fs::metadata(&self.path).is_ok_and(|file| file.len() == 0) {
            std::fs::remove_file(&self.path).map_err(|error| Error::io("remove", &self.path, error))?;
        }
        Ok(())
    }
}

impl TableOutput for Output {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn existing(&self) -> Result<Option<Arc<Schema>>> {
        self.existing.get_or_init(|| self.look().map_err(|error| self.failed(error))).clone()
    }

    fn loader(&self, _: Part, wanted: &Schema) -> Result<Box<dyn Loader>> {
        let column = |column: &Column| Column {
            is_nullable: column.is_nullable,
            ..types::column(column.name.clone(), &types::fitting(column))
        };
        let schema =
            Arc::new(Schema { key: wanted.key.clone(), ..Schema::new(wanted.columns.iter().map(column)) });
        Ok(Box::new(Spooler { schema, spool: self.spool.clone(), held: Vec::new() }))
    }
}

struct Spooler {
    schema: Arc<Schema>,
    spool: Spool,
    held: Vec<Held>,
}

impl Loader for Spooler {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// In the form of [`Batch::to_bytes`].
    fn load(&mut self, batch: &Batch) -> Result {
        let affinities = Vec::from_iter(self.schema.columns.iter().map(Affinity::of));
        let (mut bytes, mut storer) = (value::to_bytes(&batch.rows())?, Storer::default());
        for row in 0..batch.rows() {
            for ((cell, &affinity), column) in batch.row(row).zip(&affinities).zip(&self.schema.columns) {
                let stored = storer
                    .store(cell, affinity)
                    .map_err(|problem| batch.blame(row, Some(&column.name), problem))?;
                value::encode(&stored, &mut bytes)?;
            }
        }
        self.spool.hold(&bytes).map(|held| self.held.push(held))
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        value::to_bytes(&(&*self.schema, self.held))
    }
}
