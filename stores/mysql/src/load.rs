//! Sends a batch: by `LOAD DATA`, or where the server forbids that, by `INSERT`s of many rows.
//!
//! `LOAD DATA LOCAL` turns every bad value and duplicate key into a warning and goes on, so any
//! warning fails the load.

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use quern_core::{Error, Result};
use quern_relational::{Session, TableName, cells, number_after, push_escaped};
use quern_table::time::Moment;
use quern_table::{Batch, Cell, Type, exact_float, write_hex};

use crate::session::Connection;
use crate::types::Definition;

/// Below the smallest `max_allowed_packet` that servers have by default.
const INSERT_BYTES: usize = 1 << 20;

pub fn load(session: &mut Connection, table: &TableName, batch: &Batch, allows_files: bool) -> Result {
    check(batch)?;
    if allows_files { load_data(session, table, batch) } else { insert(session, table, batch) }
}

/// Refuses what the server would change without even a warning.
fn check(batch: &Batch) -> Result {
    for (column, values) in batch.schema().columns.iter().zip(batch.columns()) {
        let Some(Definition { name: name @ ("enum" | "set" | "json"), arguments, .. }) =
            Definition::of(column)
        else {
            continue;
        };
        let is_member = |text: &str| arguments.iter().any(|member| member == text);
        for (row, text) in (0..batch.rows()).filter_map(|row| Some((row, values.get(row).as_str()?))) {
            let problem = match name {
                "enum" if !is_member(text) => "is none of the column's members",
                "set" if !text.is_empty() && !text.split(',').all(is_member) => {
                    "is not made of the column's members"
                }
                "json" if !has_only_machine_numbers(text) => "holds a number that MySQL's JSON would round",
                _ => continue,
            };
            return Err(batch.blame(
                row,
                Some(&column.name),
                format_args!("{} {problem}", Cell::Text(text).excerpt()),
            ));
        }
    }
    Ok(())
}

fn has_only_machine_numbers(json: &str) -> bool {
    let unescaped = json.replace("\\\\", "").replace("\\\"", "");
    let words = unescaped
        .split('"')
        .step_by(2)
        .flat_map(|outside| outside.split(|letter: char| "[]{},:".contains(letter)));
    let is_kept = |number: &str| {
        number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok() || exact_float::<f64>(number).is_some()
    };
    words
        .map(str::trim)
        .filter(|word| word.starts_with(|first: char| first == '-' || first.is_ascii_digit()))
        .all(is_kept)
}

/// Appends a value that is not NULL, with bytes in hexadecimal.
#[inline(always)]
fn push_value(cell: Cell<'_>, out: &mut String) {
    match cell {
        Cell::Text(text) | Cell::Json(text) => push_escaped(text, out),
        Cell::Bytes(bytes) => write_hex(bytes, out),
        // The server reads it as a double, and the shortest digits of the largest float are over its limit.
        Cell::Float(number) => Cell::Double(number.into()).write(out),
        // The session's zone is UTC.
        Cell::Timestamp(moment) => Moment { is_utc: false, ..moment }.write(' ', out),
        _ => cell.write(out),
    }
}

/// For each column, the SQL around a value's text that turns it into what it stands for.
fn conversions(batch: &Batch) -> Vec<(&'static str, &'static str)> {
    let conversion = |column: &quern_table::Column| match column.kind {
        Type::Bytes => ("UNHEX(", ")"),
        _ if Definition::of(column).is_some_and(|it| it.name == "bit" || it.name == "year") => {
            ("CAST(", " AS UNSIGNED)")
        }
        _ => ("", ""),
    };
    batch.schema().columns.iter().map(conversion).collect()
}

fn load_data(session: &mut Connection, table: &TableName, batch: &Batch) -> Result {
    let (mut fields, mut assignments) = (Vec::new(), Vec::new());
    for (at, (name, (before, after))) in batch.schema().names().iter().zip(conversions(batch)).enumerate() {
        let name = Connection::quote(name);
        fields.push(if before.is_empty() { name.clone() } else { format!("@field{at}") });
        assignments.extend((!before.is_empty()).then(|| format!("{name} = {before}@field{at}{after}")));
    }
    let mut data = String::with_capacity(2 * batch.volume().bytes as usize);
    for row in 0..batch.rows() {
        for cell in batch.row(row) {
            if matches!(cell, Cell::Null) {
                data.push_str("\\N")
            } else {
                push_value(cell, &mut data)
            }
            data.push('\t');
        }
        data.pop();
        data.push('\n');
    }
    let data = Bytes::from(data);
    let packets = Vec::from_iter(data.chunks(INSERT_BYTES / 4).map(|packet| Ok(data.slice_ref(packet))));
    // The server gets these bytes, whatever file it asks for.
    session.conn().set_infile_handler(async move { Ok(stream::iter(packets).boxed()) });
    let set = if assignments.is_empty() { "" } else { "SET" };
    let (table, fields, assignments) = (table.sql::<Connection>(), fields.join(", "), assignments.join(", "));
    run(
        session,
        &format!(
            "LOAD DATA LOCAL INFILE 'rows' INTO TABLE {table} CHARACTER SET utf8mb4 ({fields}) {set} {assignments}"
        ),
        batch,
        0,
    )
}

fn insert(session: &mut Connection, table: &TableName, batch: &Batch) -> Result {
    let (conversions, mut row) = (conversions(batch), 0);
    let (table, columns) = (table.sql::<Connection>(), Connection::list(&batch.schema().names()));
    while row < batch.rows() {
        let (mut sql, first_row) = (format!("INSERT INTO {table} ({columns}) VALUES "), row);
        while row < batch.rows() && sql.len() < INSERT_BYTES {
            sql.push_str(if row == first_row { "(" } else { ",(" });
            for (cell, (before, after)) in batch.row(row).zip(&conversions) {
                if cell == Cell::Null {
                    sql.push_str("NULL,");
                    continue;
                }
                let mut text = String::new();
                push_value(cell, &mut text);
                sql.extend([before, "'", &text.replace('\'', "''"), "'", after, ","]);
            }
            sql.pop();
            sql.push(')');
            row += 1;
        }
        run(session, &sql, batch, first_row)?;
    }
    Ok(())
}

/// The server's messages end like `for column 'name' at row 2`.
fn run(session: &mut Connection, sql: &str, batch: &Batch, first_row: usize) -> Result {
    let message = match session.query(sql) {
        Ok(_) if session.conn().get_warnings() == 0 => return Ok(()),
        Ok(_) => cells(session.query("SHOW WARNINGS LIMIT 1")?).map(|[_, _, message]| message).collect(),
        Err(error) => error.to_string(),
    };
    let row = number_after(&message, " at row ").and_then(|row| (first_row + row).checked_sub(1));
    let (cause, place) = message.rsplit_once(" for column ").unwrap_or((&message, ""));
    let names = batch.schema().names();
    let column = names.iter().find(|name| {
        [format!("'{name}' at"), format!("`{name}` at")].iter().any(|quoted| place.contains(quoted))
    });
    Err(match row.filter(|row| *row < batch.rows()) {
        Some(row) => batch.blame(row, column.map(String::as_str), cause),
        None => Error::new(message.replace(['\n', '\r'], " ")),
    })
}
