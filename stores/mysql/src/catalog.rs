//! What the server knows of a table, and of the columns of a query.

use mysql_async::consts::{ColumnFlags, ColumnType};
use quern_core::Result;
use quern_relational::{Description, KeyPart, Session, Splitting, TableName, cells};
use quern_table::{Column, Schema, Type};

use crate::session::{Connection, literal};
use crate::types::{self, Definition};

/// For a table whose size the server has not caught up with.
const LEAST_ROW_BYTES: u64 = 32;
const BINARY_CHARSET: u16 = 63;

pub fn describe(session: &mut Connection, table: &TableName) -> Result<Option<Description>> {
    let this = format!("table_schema = {} AND table_name = {}", literal(&table.space), literal(&table.name));
    let found = session.query(&format!(
        "SELECT t.engine, e.transactions, table_rows, data_length
         FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine WHERE {this}"
    ))?;
    let Some([engine, has_transactions, rows, bytes]) = cells(found).next() else { return Ok(None) };
    let columns = session.query(&format!(
        "SELECT column_name, column_type, collation_name, is_nullable, generation_expression <> ''
         FROM information_schema.columns WHERE {this} ORDER BY ordinal_position"
    ))?;
    let column = |[name, declared, collation, is_nullable, is_generated]: [String; 5]| {
        // MariaDB notes a column's storage in a comment.
        let declared =
            declared.strip_suffix("*/").and_then(|it| it.rsplit_once(" /*")).map_or(&*declared, |(it, _)| it);
        let declared = if collation.is_empty() {
            declared.to_owned()
        } else {
            format!("{declared} collate {collation}")
        };
        Column {
            is_nullable: is_nullable == "YES",
            is_generated: is_generated == "1",
            ..types::column(name, declared)
        }
    };
    let mut schema = Schema::new(cells(columns).map(column));
    let key = format!(
        "SELECT column_name FROM information_schema.statistics WHERE {this} AND index_name = 'PRIMARY' ORDER BY seq_in_index"
    );
    schema.key = cells(session.query(&key)?).map(|[name]| name).collect();
    let parts = schema.key.iter().map_while(|name| key_part(&schema.columns[schema.position(name)?]));
    let obstacle = match &*engine {
        "" => Some("it is a view; name a table".to_owned()),
        _ if has_transactions == "YES" => None,
        _ => Some(format!(
            "its engine, {engine}, has no transactions, so a failure would leave some rows; change it to InnoDB"
        )),
    };
    let [rows, bytes] = [rows, bytes].map(|number| number.parse::<u64>().unwrap_or(0));
    Ok(Some(Description {
        splitting: Splitting::Key(parts.collect()),
        schema,
        rows,
        bytes: bytes.max(rows * LEAST_ROW_BYTES),
        obstacle,
    }))
}

fn key_part(column: &Column) -> Option<KeyPart> {
    let (definition, name) =
        (Definition::of(column).filter(Definition::can_split)?, Connection::quote(&column.name));
    let literal = match column.kind {
        Type::Int(_) | Type::UInt(_) | Type::Decimal(..) | Type::Number => name.clone(),
        Type::Bytes => format!("CONCAT('X''', HEX({name}), '''')"),
        // Its very bytes, which then compare by the column's collation.
        Type::Text if definition.collation.is_some() => {
            format!("CONCAT('_', CHARSET({name}), ' X''', HEX({name}), '''')")
        }
        _ => format!("QUOTE(CAST({name} AS char))"),
    };
    Some(KeyPart { name, literal, is_integer: matches!(column.kind, Type::Int(_) | Type::UInt(_)) })
}

/// A column of a result, as the catalog would have it. Its lengths are in bytes of UTF-8.
pub fn result_column(column: &mysql_async::Column) -> Column {
    use ColumnType::*;
    let (is_unsigned, scale) =
        (column.flags().contains(ColumnFlags::UNSIGNED_FLAG), u32::from(column.decimals()));
    let integer = |name: &str| format!("{name}{}", if is_unsigned { " unsigned" } else { "" });
    let time = |name: &str| format!("{name}({})", scale.min(6));
    let declared = match column.column_type() {
        MYSQL_TYPE_TINY => integer("tinyint"),
        MYSQL_TYPE_SHORT => integer("smallint"),
        MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG => integer("int"),
        MYSQL_TYPE_LONGLONG => integer("bigint"),
        MYSQL_TYPE_YEAR => "year".to_owned(),
        MYSQL_TYPE_BIT => format!("bit({})", column.column_length().clamp(1, 64)),
        MYSQL_TYPE_FLOAT => "float".to_owned(),
        MYSQL_TYPE_DOUBLE => "double".to_owned(),
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => {
            let digits =
                column.column_length().saturating_sub(u32::from(scale > 0) + u32::from(!is_unsigned));
            format!("decimal({},{scale})", digits.max(scale).clamp(1, 65))
        }
        MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => "date".to_owned(),
        MYSQL_TYPE_TIME => time("time"),
        MYSQL_TYPE_DATETIME => time("datetime"),
        MYSQL_TYPE_TIMESTAMP => time("timestamp"),
        MYSQL_TYPE_JSON => "json".to_owned(),
        MYSQL_TYPE_GEOMETRY => "geometry".to_owned(),
        kind if kind != MYSQL_TYPE_NULL && column.character_set() == BINARY_CHARSET => "longblob".to_owned(),
        _ => return Column::new(column.name_str(), Type::Text),
    };
    types::column(column.name_str().into_owned(), declared)
}
