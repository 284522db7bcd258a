//! One connection.

use std::sync::Arc;

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Row, Value};
use quern_core::{Error, Result};
use quern_net::Network;
use quern_relational::{Description, Merging, References, Rows, Session, Staging, TableName, cells};
use quern_table::{Batch, BatchBuilder, Column, Schema, Type, write_hex};

use crate::types::{self, Definition};
use crate::{catalog, decode, load, login};

/// A slow job is no dead one, and stale statistics would split a table badly.
const SETTINGS: &str = "SET NAMES utf8mb4, net_write_timeout = 2000000, net_read_timeout = 2000000, wait_timeout = 2000000,
    sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_safe_updates = 0, autocommit = 1
    /*!80003 , information_schema_stats_expiry = 0, max_execution_time = 0 */ /*M!100101 , max_statement_time = 0 */";
/// Every date that a source held can be stored, and an id of 0 stays 0.
const WRITING_MODE: &str =
    "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION";

pub struct Connection {
    network: Network,
    /// It is only taken out in order to be closed.
    conn: Option<Conn>,
    database: Option<String>,
    is_mariadb: bool,
    allows_files: bool,
    is_in_mid_result: bool,
}

fn failed(error: mysql_async::Error) -> Error {
    Error::new(login::cause(&error))
}

/// Text in SQL, whatever the `sql_mode` is.
pub fn literal(text: &str) -> String {
    let mut hex = String::new();
    write_hex(text.as_bytes(), &mut hex);
    format!("_utf8mb4 X'{hex}'")
}

fn lock_name(lock: u64) -> String {
    format!("'quern {lock:x}'")
}

impl Connection {
    pub fn new(network: Network, conn: Conn, database: Option<&str>) -> Result<Self> {
        let database = database.map(str::to_owned);
        let mut session = Self {
            network,
            conn: Some(conn),
            database,
            is_mariadb: false,
            allows_files: false,
            is_in_mid_result: false,
        };
        session.query(SETTINGS)?;
        for [version, allows_files] in cells(session.query("SELECT version(), @@local_infile")?) {
            (session.is_mariadb, session.allows_files) = (version.contains("MariaDB"), allows_files == "1");
        }
        Ok(session)
    }

    pub fn conn(&mut self) -> &mut Conn {
        self.conn.as_mut().expect("it is there until the drop")
    }
}

impl Drop for Connection {
    /// Without a goodbye, the server counts and logs an aborted client. But the driver would first
    /// read all the rest of a result.
    fn drop(&mut self) {
        if let Some(conn) = self.conn.take().filter(|_| !self.is_in_mid_result) {
            let _ = self.network.wait(conn.disconnect());
        }
    }
}

impl Session for Connection {
    const QUOTE: char = '`';
    const COMPARES_ROWS: bool = false;

    fn query(&mut self, sql: &str) -> Result<Rows> {
        let text = |value| {
            if let Value::Bytes(bytes) = value {
                Some(String::from_utf8_lossy(&bytes).into_owned())
            } else {
                None
            }
        };
        let network = self.network;
        network
            .wait(self.conn().query_map(sql, |row: Row| row.unwrap().into_iter().map(text).collect()))
            .map_err(failed)
    }

    fn resolve(&mut self, name: &str) -> Result<TableName> {
        let space = self.database.clone().ok_or_else(|| Error::new("write mysql://host/database/table"))?;
        Ok(TableName { space, name: name.to_owned() })
    }

    fn describe(&mut self, table: &TableName) -> Result<Option<Description>> {
        catalog::describe(self, table)
    }

    fn describe_query(&mut self, sql: &str) -> Result<Schema> {
        let network = self.network;
        let statement = network.wait(self.conn().prep(sql)).map_err(failed)?;
        if statement.columns().is_empty() {
            return Err(Error::new("the query gives no columns; write a SELECT"));
        }
        Ok(Schema::new(statement.columns().iter().map(catalog::result_column)))
    }

    fn neighbours(&mut self, table: &TableName) -> Result<Vec<String>> {
        Ok(cells(self.query(&format!("SHOW TABLES FROM {}", Self::quote(&table.space)))?)
            .map(|[name]| name)
            .collect())
    }

    fn begin_reading(&mut self, _: Option<&str>) -> Result {
        self.query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY").map(drop)
    }

    fn share_snapshot(&mut self) -> Result<Option<String>> {
        Ok(None)
    }

    fn expression(column: &Column) -> String {
        let name = Self::quote(&column.name);
        if matches!(column.kind, Type::Timestamp { is_utc: true, .. }) {
            format!("UNIX_TIMESTAMP({name})")
        } else {
            name
        }
    }

    /// The statement is prepared, which keeps it to one, and has numbers sent with all their bits.
    fn fetch(&mut self, sql: &str, schema: Arc<Schema>, out: &mut dyn FnMut(Batch) -> Result) -> Result {
        let (network, mut batch) = (self.network, BatchBuilder::new(schema));
        self.is_in_mid_result = true;
        network.wait(async {
            let mut rows = self.conn().exec_iter(sql, ()).await.map_err(failed)?;
            if rows.columns_ref().len() != batch.columns.len() {
                return Err(Error::new("its columns have changed since the job began"));
            }
            while let Some(row) = rows.next().await.map_err(failed)? {
                if batch.is_full() {
                    out(batch.finish()?)?;
                }
                for at in 0..batch.columns.len() {
                    let value = row.as_ref(at).unwrap_or(&Value::NULL);
                    decode::push(value, &mut batch.columns[at])
                        .map_err(|problem| batch.misfit(at, &problem))?;
                }
                batch.end_row();
            }
            Ok(())
        })?;
        self.is_in_mid_result = false;
        out(batch.finish()?)
    }
}

impl Merging for Connection {
    fn references(&mut self, table: &TableName) -> Result<References> {
        let (space, name) = (literal(&table.space), literal(&table.name));
        let sql = format!(
            "SELECT max(delete_rule NOT IN ('RESTRICT', 'NO ACTION')) FROM information_schema.referential_constraints
             WHERE unique_constraint_schema = {space} AND referenced_table_name = {name}
               AND NOT (constraint_schema = {space} AND table_name = {name} AND delete_rule NOT IN ('RESTRICT', 'NO ACTION'))"
        );
        self.value(&sql).map(References::of)
    }

    fn update(target: &str, staged: &str, columns: &[String], matches: &str) -> String {
        let set =
            Vec::from_iter(columns.iter().map(|name| format!("target.{name} = staged.{name}"))).join(", ");
        format!("UPDATE {target} AS target JOIN {staged} AS staged ON {matches} SET {set}")
    }
}

impl Staging for Connection {
    const HAS_TRANSACTIONAL_DDL: bool = false;

    /// The driver keeps the server's zone, by which the table's defaults and triggers tell the time.
    fn begin_writing(&mut self, is_loader: bool) -> Result {
        let zone = if is_loader { ", time_zone = '+00:00'" } else { "" };
        self.query(&format!("SET sql_mode = '{WRITING_MODE}', sql_notes = 1{zone}"))?;
        self.query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ").map(drop)
    }

    fn try_lock(&mut self, lock: u64, seconds: u32) -> Result<bool> {
        Ok(self.value(&format!("SELECT GET_LOCK({}, {seconds})", lock_name(lock)))?.as_deref() == Some("1"))
    }

    fn unlock(&mut self, lock: u64) -> Result {
        self.query(&format!("DO RELEASE_LOCK({})", lock_name(lock))).map(drop)
    }

    fn end_holder(&mut self, lock: u64) -> Result {
        if let Some(holder) = self.value(&format!("SELECT IS_USED_LOCK({})", lock_name(lock)))? {
            // It may have ended meanwhile.
            let _ = self.query(&format!("KILL {holder}"));
        }
        Ok(())
    }

    fn column_type(&mut self, column: &Column, key: &[String]) -> Result<String> {
        let fitting = types::fitting(column, key, self.is_mariadb);
        let Some(definition) = Definition::of(column).filter(|it| it.is_known(self.is_mariadb)) else {
            return Ok(fitting);
        };
        // MySQL and MariaDB each have collations of their own.
        let lacks = |collation| {
            self.query(&format!(
                "SELECT CAST(NULL AS char CHARACTER SET {}) COLLATE {collation}",
                str::split(collation, '_').next().unwrap_or_default()
            ))
            .is_err()
        };
        Ok(if definition.collation.is_some_and(lacks) { fitting } else { column.type_name() })
    }

    fn create(&mut self, table: &TableName, definitions: &str, schema: &Schema, _: bool) -> Result {
        let part = |name: &String| {
            let column = schema.position(name).map(|at| &schema.columns[at]);
            let is_long = column.and_then(Definition::of).is_some_and(|it| it.is_long());
            format!(
                "{}{}",
                Self::quote(name),
                if is_long { format!("({})", 768 / schema.key.len()) } else { String::new() }
            )
        };
        let parts = Vec::from_iter(schema.key.iter().map(part)).join(", ");
        let key = if parts.is_empty() { parts } else { format!(", PRIMARY KEY ({parts})") };
        self.query(&format!("CREATE TABLE {} ({definitions}{key}) ENGINE = InnoDB", table.sql::<Self>()))
            .map(drop)
    }

    fn rename(&mut self, table: &TableName, name: &TableName) -> Result {
        self.query(&format!("RENAME TABLE {} TO {}", table.sql::<Self>(), name.sql::<Self>())).map(drop)
    }

    /// Instants are loaded in UTC, which is not the driver's zone.
    fn can_load_directly(&mut self, _: &TableName, columns: &[Column]) -> Result<bool> {
        Ok(!columns.iter().any(|column| matches!(column.kind, Type::Timestamp { is_utc: true, .. })))
    }

    /// InnoDB keeps other writers out of what a statement of the merge has passed over.
    fn begin_merge(&mut self, _: &TableName, _: bool) -> Result {
        self.query("BEGIN").map(drop)
    }

    fn load(&mut self, table: &TableName, batch: &Batch) -> Result {
        load::load(self, table, batch, self.allows_files)
    }
}
