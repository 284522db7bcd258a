//! One connection.

use std::sync::Arc;
use std::time::Duration;

use quern_core::{Error, Result};
use quern_relational::{
    Description, KeyPart, Merging, References, Rows, Session, Splitting, TableName, cells,
};
use quern_table::{Batch, BatchBuilder, Cell, Column, Schema};
use rusqlite::OpenFlags;
use rusqlite::types::ValueRef;

use crate::types;

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// A guess, since SQLite keeps no sizes.
const ROW_BYTES: u64 = 100;

pub struct Connection(pub rusqlite::Connection);

pub fn failed(error: rusqlite::Error) -> Error {
    match error {
        rusqlite::Error::SqlInputError { msg, .. } => Error::new(msg),
        error => Error::new(error),
    }
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

impl Connection {
    pub fn open(path: &str, may_create: bool) -> Result<Self> {
        if !may_create && !std::path::Path::new(path).is_file() {
            return Err(Error::new("there is no such file"));
        }
        // Even a reader may have to roll back what a killed writer left. It falls back to reading only.
        let create = if may_create { OpenFlags::SQLITE_OPEN_CREATE } else { OpenFlags::empty() };
        let flags = create | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        // With `./`, SQLite takes no name for a URI or for `:memory:`.
        let connection = rusqlite::Connection::open_with_flags(std::path::Path::new(".").join(path), flags)
            .map_err(failed)?;
        connection.busy_timeout(BUSY_TIMEOUT).map_err(failed)?;
        // Otherwise a misspelt name in double quotes is read as text.
        connection
            .set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_DQS_DML, false)
            .map_err(failed)?;
        Ok(Self(connection))
    }

    /// Readers of a file with a write-ahead log each have their own snapshot, so it is read by one.
    fn splitting(
        &mut self,
        table: &TableName,
        schema: &Schema,
        has_row_ids: bool,
    ) -> Result<(Splitting, u64)> {
        if self.value("PRAGMA journal_mode")?.as_deref() == Some("wal") {
            return Ok((Splitting::None, 0));
        }
        let part = |name: String, is_integer| KeyPart { literal: format!("quote({name})"), name, is_integer };
        let key = match has_row_ids {
            true if schema.names().iter().any(|name| name.eq_ignore_ascii_case("_rowid_")) => Vec::new(),
            true => vec![part("_rowid_".to_owned(), true)],
            false => schema.key.iter().map(|name| part(Self::quote(name), false)).collect(),
        };
        let rows = self.value(&format!("SELECT count(*) FROM {}", table.sql::<Self>()))?;
        Ok((Splitting::Key(key), rows.and_then(|rows| rows.parse().ok()).unwrap_or(0)))
    }
}

impl Session for Connection {
    const QUOTE: char = '"';
    const COMPARES_ROWS: bool = true;

    fn query(&mut self, sql: &str) -> Result<Rows> {
        let text = |value: ValueRef<'_>| match value {
            ValueRef::Integer(number) => Some(number.to_string()),
            ValueRef::Text(text) => String::from_utf8(text.to_vec()).ok(),
            _ => None,
        };
        let mut statement = self.0.prepare(sql).map_err(failed)?;
        let columns = statement.column_count();
        let rows = statement.query_map([], |row| (0..columns).map(|at| row.get_ref(at).map(text)).collect());
        rows.and_then(Iterator::collect).map_err(failed)
    }

    fn resolve(&mut self, name: &str) -> Result<TableName> {
        Ok(TableName { space: "main".to_owned(), name: name.to_owned() })
    }

    fn describe(&mut self, table: &TableName) -> Result<Option<Description>> {
        let name = literal(&table.name);
        let found =
            self.query(&format!("SELECT type, wr FROM pragma_table_list({name}) WHERE schema = 'main'"))?;
        let Some([kind, lacks_row_ids]) = cells(found).next() else { return Ok(None) };
        let columns = format!("FROM pragma_table_xinfo({name}, 'main') WHERE hidden <> 1");
        let column = |[name, declared, is_required, is_generated]: [String; 4]| Column {
            is_nullable: is_required != "1",
            is_generated: is_generated == "1",
            ..types::column(name, &declared)
        };
        let mut schema = Schema::new(
            cells(self.query(&format!("SELECT name, type, \"notnull\", hidden > 1 {columns}"))?).map(column),
        );
        schema.key = cells(self.query(&format!("SELECT name {columns} AND pk > 0 ORDER BY pk"))?)
            .map(|[name]| name)
            .collect();
        let (splitting, rows) = if kind == "table" {
            self.splitting(table, &schema, lacks_row_ids == "0")?
        } else {
            (Splitting::None, 0)
        };
        let obstacle = (kind == "view").then(|| "it is a view; name a table".to_owned());
        Ok(Some(Description { schema, splitting, rows, bytes: rows * ROW_BYTES, obstacle }))
    }

    fn describe_query(&mut self, sql: &str) -> Result<Schema> {
        let statement = self.0.prepare(sql).map_err(failed)?;
        let columns = Vec::from_iter(statement.columns());
        if columns.is_empty() {
            return Err(Error::new("the query gives no columns; write a SELECT"));
        }
        Ok(Schema::new(
            columns.iter().map(|it| types::column(it.name().to_owned(), it.decl_type().unwrap_or_default())),
        ))
    }

    fn neighbours(&mut self, _: &TableName) -> Result<Vec<String>> {
        Ok(cells(self.query("SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') ORDER BY 1")?)
            .map(|[name]| name)
            .collect())
    }

    /// The first read takes a lock that keeps every writer out.
    fn begin_reading(&mut self, _: Option<&str>) -> Result {
        ["PRAGMA query_only = on", "BEGIN", "SELECT 1 FROM sqlite_schema LIMIT 1"]
            .into_iter()
            .try_for_each(|sql| self.query(sql).map(drop))
    }

    fn share_snapshot(&mut self) -> Result<Option<String>> {
        Ok(Some("locked".to_owned()))
    }

    fn settle_types(&mut self, source: &str, schema: &mut Schema) -> Result {
        if schema.columns.is_empty() {
            return Ok(());
        }
        let mut statement =
            self.0.prepare(&format!("SELECT {} {source}", Self::list(&schema.names()))).map_err(failed)?;
        let (mut rows, mut seen) = (statement.query([]).map_err(failed)?, vec![0; schema.columns.len()]);
        while let Some(row) = rows.next().map_err(failed)? {
            for (at, seen) in seen.iter_mut().enumerate() {
                *seen |= match row.get_ref(at).map_err(failed)? {
                    ValueRef::Null => 0,
                    ValueRef::Integer(_) => types::INTEGER,
                    ValueRef::Real(_) => types::REAL,
                    ValueRef::Text(_) => types::TEXT,
                    ValueRef::Blob(_) => types::BLOB,
                };
            }
        }
        schema.columns.iter_mut().zip(seen).for_each(|(column, seen)| types::settle(column, seen));
        Ok(())
    }

    fn fetch(&mut self, sql: &str, schema: Arc<Schema>, out: &mut dyn FnMut(Batch) -> Result) -> Result {
        let (mut statement, mut batch) = (self.0.prepare(sql).map_err(failed)?, BatchBuilder::new(schema));
        let mut rows = statement.query([]).map_err(failed)?;
        while let Some(row) = rows.next().map_err(failed)? {
            if batch.is_full() {
                out(batch.finish()?)?;
            }
            for at in 0..batch.columns.len() {
                let cell = match row.get_ref(at).map_err(failed)? {
                    ValueRef::Null => Cell::Null,
                    ValueRef::Integer(number) => Cell::Int(number),
                    ValueRef::Real(number) => Cell::Double(number),
                    ValueRef::Text(text) => Cell::Text(
                        str::from_utf8(text)
                            .map_err(|_| batch.misfit(at, "it holds text that is not UTF-8"))?,
                    ),
                    ValueRef::Blob(bytes) => Cell::Bytes(bytes),
                };
                batch.columns[at].push(cell).map_err(|problem| batch.misfit(at, &problem))?;
            }
            batch.end_row();
        }
        out(batch.finish()?)
    }
}

impl Merging for Connection {
    /// The table's own rule for conflicts may drop rows.
    const INSERT: &str = "INSERT OR ABORT";

    fn references(&mut self, table: &TableName) -> Result<References> {
        let sql = format!(
            "SELECT max(on_delete NOT IN ('NO ACTION', 'RESTRICT')) FROM sqlite_schema AS other, pragma_foreign_key_list(other.name) AS key
             WHERE other.type = 'table' AND key.\"table\" = {0} COLLATE nocase AND other.name <> {0} COLLATE nocase",
            literal(&table.name)
        );
        self.value(&sql).map(References::of)
    }
}
