//! What the server knows of a table.

use quern_core::{Error, Result};
use quern_relational::{Description, KeyPart, Session, Splitting, TableName, cells};
use quern_table::{Column, Schema, Type};

use crate::session::{Connection, literal};
use crate::types;

const PAGE_BYTES: u64 = 8192;
/// A guess for a table that was never analysed.
const ROWS_OF_A_PAGE: u64 = 50;
/// The first version that reads a range of pages without reading them all.
const PAGE_RANGES: u64 = 140_000;

/// `table` or `schema.table`, each part in double quotes if need be. A name is taken as it is
/// spelt; in lower case, as SQL would take it, only if that exists and the other does not.
pub fn resolve(session: &mut Connection, name: &str) -> Result<TableName> {
    let mut in_quotes = false;
    let parts = name.splitn(2, |letter| {
        in_quotes ^= letter == '"';
        letter == '.' && !in_quotes
    });
    let unquote = |part: &str| Some(part.strip_prefix('"')?.strip_suffix('"')?.replace("\"\"", "\""));
    let mut parts = Vec::from_iter(parts.map(|part| unquote(part).unwrap_or_else(|| part.to_owned())));
    let spelt = Vec::from_iter(parts.iter().map(|part| Connection::quote(part))).join(".");
    let folded = if name.contains('"') { spelt.clone() } else { spelt.to_ascii_lowercase() };
    let found = session.query(&format!(
        "SELECT (SELECT nspname FROM pg_namespace WHERE oid = relnamespace), relname
         FROM pg_class WHERE oid = coalesce(to_regclass({}), to_regclass({}))",
        literal(&spelt),
        literal(&folded)
    ))?;
    if let Some([space, name]) = cells(found).next() {
        return Ok(TableName { space, name });
    }
    let name = parts.pop().unwrap_or_default();
    let space =
        parts.pop().map_or_else(|| session.value("SELECT current_schema()"), |space| Ok(Some(space)))?;
    Ok(TableName {
        space: space.ok_or_else(|| Error::new("the search path has no schema; write schema.table"))?,
        name,
    })
}

pub fn describe(session: &mut Connection, table: &TableName) -> Result<Option<Description>> {
    let oid = format!("to_regclass({})", literal(&table.sql::<Connection>()));
    let found = session.query(&format!(
        "WITH parts AS (SELECT oid, reltuples FROM pg_class
                        WHERE relkind IN ('r', 'm') AND (oid = {oid} OR oid IN (SELECT relid FROM pg_partition_tree({oid}))))
         SELECT relkind, (SELECT sum(pg_relation_size(oid)) FROM parts), (SELECT sum(greatest(reltuples, 0))::bigint FROM parts),
                current_setting('server_version_num'),
                relhassubclass OR relam <> (SELECT oid FROM pg_am WHERE amname = 'heap')
         FROM pg_class WHERE oid = {oid}"
    ))?;
    let Some([kind, bytes, rows, version, is_unusual]) = cells(found).next() else { return Ok(None) };
    let [bytes, rows, version] = [bytes, rows, version].map(|number| number.parse::<u64>().unwrap_or(0));
    let columns = session.query(&format!(
        "WITH RECURSIVE types AS (
             SELECT attnum, atttypid AS base, atttypmod AS modifier FROM pg_attribute
             WHERE attrelid = {oid} AND attnum > 0 AND NOT attisdropped
             UNION ALL SELECT attnum, typbasetype, typtypmod FROM types JOIN pg_type ON oid = base AND typtype = 'd')
         SELECT attname, base, modifier, format_type(atttypid, atttypmod), attnotnull, attgenerated <> '',
                (SELECT array_position((indkey::int2[])[0:indnkeyatts - 1], attnum) FROM pg_index WHERE indrelid = attrelid AND indisprimary)
         FROM types JOIN pg_type ON oid = base AND typtype <> 'd' JOIN pg_attribute USING (attnum)
         WHERE attrelid = {oid} ORDER BY attnum"
    ))?;
    let (mut schema, mut key) = (Schema::default(), Vec::new());
    for [name, base, modifier, declared, is_required, is_generated, place_in_key] in cells(columns) {
        let column = types::column(name, base.parse().unwrap_or(0), modifier.parse().unwrap_or(-1), declared);
        key.extend(place_in_key.parse::<u32>().map(|place| (place, schema.columns.len())));
        schema.columns.push(Column {
            is_nullable: is_required != "t",
            is_generated: is_generated == "t",
            ..column
        });
    }
    key.sort_unstable();
    let key = Vec::from_iter(key.into_iter().map(|(_, column)| &schema.columns[column]));
    let part = |column: &&Column| {
        let name = Connection::quote(&column.name);
        KeyPart {
            literal: format!("format('%L', {name})"),
            name,
            is_integer: matches!(column.kind, Type::Int(_)),
        }
    };
    let splitting = match &*kind {
        "r" | "m" if version >= PAGE_RANGES && is_unusual != "t" => {
            Splitting::Pages("ctid", bytes / PAGE_BYTES, |page| format!("'({page},0)'"))
        }
        // A table that inherits from another need not obey its key.
        "r" if is_unusual == "t" => Splitting::None,
        _ => Splitting::Key(key.iter().map(part).collect()),
    };
    schema.key = key.iter().map(|column| column.name.clone()).collect();
    let obstacle =
        (!["r", "p"].contains(&&*kind)).then(|| "it is a view or the like; name a table".to_owned());
    let rows = if rows == 0 { bytes / PAGE_BYTES * ROWS_OF_A_PAGE } else { rows };
    Ok(Some(Description { schema, splitting, rows, bytes, obstacle }))
}
