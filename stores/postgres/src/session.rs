//! One connection.

use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{SinkExt, TryStreamExt};
use quern_core::{Error, Result};
use quern_net::Network;
use quern_relational::{Description, Merging, References, Rows, Session, Staging, TableName, number_after};
use quern_table::{Batch, BatchBuilder, Column, Schema};
use tokio_postgres::{Client, SimpleQueryMessage};

use crate::{catalog, decode, encode, login, types};

/// The server's text for a value must not depend on its settings, and a slow job is no idle one.
const SETTINGS: &str = "SET DateStyle = ISO; SET IntervalStyle = postgres; SET extra_float_digits = 3; SET bytea_output = hex;
    SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0;
    SELECT set_config(name, wanted, false) FROM pg_settings
    JOIN (VALUES ('idle_session_timeout', '0'), ('transaction_timeout', '0')) newer (name, wanted) USING (name)";

pub struct Connection {
    network: Network,
    client: Client,
}

fn failed(error: tokio_postgres::Error) -> Error {
    Error::new(login::cause(&error))
}

/// Text in SQL, whatever `standard_conforming_strings` is.
pub fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

impl Connection {
    pub fn new(network: Network, client: Client) -> Result<Self> {
        let mut connection = Self { network, client };
        connection.query(SETTINGS).map(|_| connection)
    }

    /// The statement is prepared, which keeps it to one.
    async fn copy_out(
        &self,
        sql: &str,
        batch: &mut BatchBuilder,
        out: &mut dyn FnMut(Batch) -> Result,
    ) -> Result {
        let mut messages = pin!(
            self.client
                .copy_out(&format!("COPY (\n{sql}\n) TO STDOUT (FORMAT binary)"))
                .await
                .map_err(failed)?
        );
        let (mut header, mut is_complete) = (decode::HEADER, false);
        while let Some(message) = messages.try_next().await.map_err(failed)? {
            let rows = message.get(std::mem::take(&mut header).len()..).unwrap_or_default();
            if batch.is_full() && rows.len() > 2 {
                out(batch.finish()?)?;
            }
            is_complete = decode::rows(rows, batch).map_err(|(column, problem)| {
                column.map_or_else(|| Error::new(&problem), |column| batch.misfit(column, &problem))
            })?;
        }
        if is_complete {
            out(batch.finish()?)
        } else {
            Err(Error::new("the server stopped before the last row"))
        }
    }
}

impl Session for Connection {
    const QUOTE: char = '"';
    const COMPARES_ROWS: bool = true;

    fn query(&mut self, sql: &str) -> Result<Rows> {
        let messages = self.network.wait(self.client.simple_query(sql)).map_err(failed)?;
        let row = |message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|at| Some(row.try_get(at).ok()??.to_owned())).collect())
            }
            _ => None,
        };
        Ok(messages.into_iter().filter_map(row).collect())
    }

    fn resolve(&mut self, name: &str) -> Result<TableName> {
        catalog::resolve(self, name)
    }

    fn describe(&mut self, table: &TableName) -> Result<Option<Description>> {
        catalog::describe(self, table)
    }

    fn describe_query(&mut self, sql: &str) -> Result<Schema> {
        let statement = self.network.wait(self.client.prepare(sql)).map_err(failed)?;
        let types = Vec::from_iter(
            statement.columns().iter().map(|it| (it.name(), it.type_().oid(), it.type_modifier())),
        );
        let names =
            Vec::from_iter(types.iter().map(|(_, oid, modifier)| format!("format_type({oid}, {modifier})")));
        let names = self.query(&format!("SELECT {}", names.join(", ")))?.into_iter().flatten().flatten();
        Ok(Schema::new(types.into_iter().zip(names).map(|((name, oid, modifier), declared)| {
            types::column(name.to_owned(), oid, modifier, declared)
        })))
    }

    fn neighbours(&mut self, table: &TableName) -> Result<Vec<String>> {
        let tables = self.query(&format!(
            "SELECT relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
             WHERE nspname = {} AND relkind IN ('r', 'p', 'v', 'm', 'f') ORDER BY 1",
            literal(&table.space)
        ))?;
        Ok(tables.into_iter().flatten().flatten().collect())
    }

    fn begin_reading(&mut self, snapshot: Option<&str>) -> Result {
        let join = snapshot.map(|id| format!("SET TRANSACTION SNAPSHOT {}", literal(id))).unwrap_or_default();
        // A scan that joins another in mid-table would give the rows in another order each time.
        self.query(&format!(
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL synchronize_seqscans = off; {join}"
        ))
        .map(drop)
    }

    fn share_snapshot(&mut self) -> Result<Option<String>> {
        self.value("SELECT pg_export_snapshot()")
    }

    fn expression(column: &Column) -> String {
        format!("{}{}", Self::quote(&column.name), if types::is_binary(column) { "" } else { "::text" })
    }

    fn fetch(&mut self, sql: &str, schema: Arc<Schema>, out: &mut dyn FnMut(Batch) -> Result) -> Result {
        self.network.wait(self.copy_out(sql, &mut BatchBuilder::new(schema), out))
    }
}

impl Merging for Connection {
    const INSERTING: &str = "OVERRIDING SYSTEM VALUE";

    fn references(&mut self, table: &TableName) -> Result<References> {
        let sql = format!(
            "SELECT max((confdeltype IN ('c', 'n', 'd'))::int) FROM pg_constraint
             WHERE contype = 'f' AND confrelid = to_regclass({}) AND conrelid <> confrelid",
            literal(&table.sql::<Self>())
        );
        self.value(&sql).map(References::of)
    }
}

impl Staging for Connection {
    const HAS_TRANSACTIONAL_DDL: bool = true;

    fn begin_writing(&mut self, _: bool) -> Result {
        // So that a killed job's long statement ends with it. Not every server can do this.
        let _ = self.query("SET client_connection_check_interval = '1s'");
        self.query("SET default_transaction_isolation = 'read committed'").map(drop)
    }

    fn try_lock(&mut self, lock: u64, seconds: u32) -> Result<bool> {
        for pause in (0..=20 * seconds).map(|round| if round == 0 { 0 } else { 50 }) {
            std::thread::sleep(std::time::Duration::from_millis(pause));
            if self.value(&format!("SELECT pg_try_advisory_lock({})", lock >> 1))?.as_deref() == Some("t") {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn unlock(&mut self, lock: u64) -> Result {
        self.query(&format!("SELECT pg_advisory_unlock({})", lock >> 1)).map(drop)
    }

    fn end_holder(&mut self, lock: u64) -> Result {
        let holds = format!(
            "locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = {} AND granted",
            lock >> 1
        );
        self.query(&format!("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE {holds}")).map(drop)
    }

    fn column_type(&mut self, column: &Column, _: &[String]) -> Result<String> {
        // Another database may lack a type of the user's own.
        let mut exists =
            |sql: &&str| matches!(self.value(&format!("SELECT to_regtype({})", literal(sql))), Ok(Some(_)));
        let declared =
            column.declared_in(types::SYSTEM).filter(|sql| types::is_type_name(sql)).filter(&mut exists);
        Ok(declared.map_or_else(|| types::fitting(column), str::to_owned))
    }

    fn create(&mut self, table: &TableName, definitions: &str, _: &Schema, is_scratch: bool) -> Result {
        self.query(&format!(
            "CREATE {} TABLE {} ({definitions})",
            if is_scratch { "UNLOGGED" } else { "" },
            table.sql::<Self>()
        ))
        .map(drop)
    }

    fn rename(&mut self, table: &TableName, name: &TableName) -> Result {
        self.query(&format!("ALTER TABLE {} RENAME TO {}", table.sql::<Self>(), Self::quote(&name.name)))
            .map(drop)
    }

    /// A foreign key is a trigger too, and its check would not wait for the rows of later batches.
    fn can_load_directly(&mut self, table: &TableName, _: &[Column]) -> Result<bool> {
        let sql = format!(
            "SELECT 1 FROM pg_class WHERE oid = {}::regclass AND relkind = 'r'
               AND NOT (relhastriggers OR relhasrules OR relrowsecurity)",
            literal(&table.sql::<Self>())
        );
        Ok(self.value(&sql)?.is_some())
    }

    fn begin_merge(&mut self, table: &TableName, is_exclusive: bool) -> Result {
        // Locking takes the right to change rows, which a user who only adds some to an empty table may lack.
        let may_lock = format!(
            "SELECT has_table_privilege({}, 'UPDATE, DELETE, TRUNCATE')",
            literal(&table.sql::<Self>())
        );
        self.query("BEGIN")?;
        if is_exclusive && self.value(&may_lock)?.as_deref() == Some("t") {
            self.query(&format!("LOCK TABLE {} IN SHARE ROW EXCLUSIVE MODE", table.sql::<Self>()))?;
        }
        Ok(())
    }

    fn end_merge(&mut self) -> Result {
        self.query("SET CONSTRAINTS ALL IMMEDIATE").map(drop)
    }

    fn load(&mut self, table: &TableName, batch: &Batch) -> Result {
        let (format, data) = if encode::can_be_binary(&batch.schema().columns) {
            let mut data = Vec::with_capacity(2 * batch.volume().bytes as usize);
            encode::binary(batch, &mut data);
            ("binary", data)
        } else {
            ("text", encode::text(batch).into_bytes())
        };
        let (name, columns) = (table.sql::<Self>(), Self::list(&batch.schema().names()));
        let copy = async {
            let mut sink = pin!(
                self.client.copy_in(&format!("COPY {name} ({columns}) FROM STDIN (FORMAT {format})")).await?
            );
            let data = Bytes::from(data);
            for piece in data.chunks(64 << 10) {
                sink.feed(data.slice_ref(piece)).await?;
            }
            sink.finish().await
        };
        self.network.wait(copy).map(drop).map_err(|error| blame(batch, &table.name, error))
    }
}

/// The server's context reads `COPY table, line 2, column name: "value"`.
fn blame(batch: &Batch, table: &str, error: tokio_postgres::Error) -> Error {
    let context =
        error.as_db_error().and_then(|error| error.where_()?.split_once(table)).map_or("", |(_, rest)| rest);
    let (line, column) = context.split_once(", column ").unwrap_or((context, ""));
    let row = number_after(line.split(':').next().unwrap_or_default(), ", line ")
        .and_then(|line| line.checked_sub(1));
    let names = batch.schema().names();
    let column = names.iter().filter(|name| column.starts_with(*name)).max_by_key(|name| name.len());
    match row.filter(|row| *row < batch.rows()) {
        Some(row) => batch.blame(row, column.map(String::as_str), login::cause(&error)),
        None => failed(error),
    }
}
