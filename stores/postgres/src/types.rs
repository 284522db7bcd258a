//! PostgreSQL's types as quern's, and back.

use quern_table::time::Civil;
use quern_table::{Column, Declared, Rules, Type};
use tokio_postgres::types::Type as Pg;

pub const SYSTEM: &str = "postgres";
/// The server counts days and microseconds from the year 2000.
pub const EPOCH_DAYS: i32 = 10_957;
const MAX_VARCHAR: u32 = 10 << 20;

/// `base` and `modifier` are those of the type below any domain, and `declared` is its name.
pub fn column(name: String, base: u32, modifier: i32, declared: String) -> Column {
    let days =
        Civil(-4713, 11, 24).days().zip(Civil(5_874_897, 12, 31).days()).map(|(first, last)| first..=last);
    let time = Rules {
        max_scale: (modifier >= 0).then_some(modifier as i16),
        days,
        refuses_invalid_days: true,
        ..Rules::default()
    };
    let text = |max_chars| Rules { max_chars, refuses_nul: true, ..Rules::default() };
    let plain = |kind| (kind, Rules::default());
    // Lengths are stored with the size of a value's header.
    let size = u32::try_from(modifier - 4).ok();
    let (kind, rules) = match Pg::from_oid(base).unwrap_or(Pg::UNKNOWN) {
        Pg::BOOL => plain(Type::Bool),
        Pg::INT2 => plain(Type::Int(16)),
        Pg::INT4 => plain(Type::Int(32)),
        Pg::INT8 => plain(Type::Int(64)),
        Pg::FLOAT4 => plain(Type::Float),
        Pg::FLOAT8 => plain(Type::Double),
        // The scale has eleven bits and a sign.
        Pg::NUMERIC => match size.map(|size| (size >> 16, (size as i16) << 5 >> 5)) {
            Some((digits @ ..=38, scale @ 0..)) if scale as u32 <= digits => {
                plain(Type::Decimal(digits as u8, scale as u8))
            }
            size => (Type::Number, Rules { max_scale: size.map(|(_, scale)| scale), ..Rules::default() }),
        },
        Pg::BYTEA => plain(Type::Bytes),
        Pg::DATE => (Type::Date, time),
        Pg::TIME => (Type::Time { has_nanos: false }, time),
        Pg::TIMESTAMP => (Type::Timestamp { has_nanos: false, is_utc: false }, time),
        Pg::TIMESTAMPTZ => (Type::Timestamp { has_nanos: false, is_utc: true }, time),
        Pg::UUID => plain(Type::Uuid),
        Pg::JSON | Pg::JSONB => plain(Type::Json),
        Pg::VARCHAR | Pg::BPCHAR => (Type::Text, text(size)),
        Pg::NAME => (Type::Text, text(Some(63))),
        _ => (Type::Text, text(None)),
    };
    Column {
        rules,
        declared: Some(Declared { system: SYSTEM.to_owned(), sql: declared }),
        ..Column::new(name, kind)
    }
}

/// Whether its values are sent as they are kept, and not as the text that the server makes of them.
pub fn is_binary(column: &Column) -> bool {
    let declared = column.declared_in(SYSTEM).unwrap_or_default();
    match column.kind {
        Type::Text => {
            let is_varchar =
                declared.strip_prefix("character varying").is_some_and(|rest| !rest.ends_with(']'));
            is_varchar || declared == "text" || declared == "bpchar"
        }
        Type::Number | Type::Json => false,
        _ => true,
    }
}

/// Whether `sql` is no more than the name of a type, such as `"my schema".kind(3,1)[]`.
pub fn is_type_name(sql: &str) -> bool {
    let is_plain = |letter: char| letter.is_alphanumeric() || "_ .,()[]-$".contains(letter);
    let unquoted = || sql.split('"').step_by(2);
    sql.matches('"').count().is_multiple_of(2)
        && unquoted().all(|part| part.chars().all(is_plain) && !part.contains("--"))
}

/// The type for a column that comes from elsewhere.
pub fn fitting(column: &Column) -> String {
    match column.kind {
        Type::Bool => "boolean",
        Type::Int(..=16) | Type::UInt(8) => "smallint",
        Type::Int(32) | Type::UInt(16) => "integer",
        Type::Int(_) | Type::UInt(32) => "bigint",
        Type::UInt(_) => "numeric(20)",
        Type::Float => "real",
        Type::Double => "double precision",
        Type::Decimal(digits, scale) => return format!("numeric({digits},{scale})"),
        Type::Number => "numeric",
        Type::Json | Type::Nested(_) => "jsonb",
        Type::Uuid => "uuid",
        Type::Bytes => "bytea",
        Type::Date => "date",
        Type::Time { .. } => "time",
        Type::Duration => "interval",
        Type::Timestamp { is_utc: false, .. } => "timestamp",
        Type::Timestamp { is_utc: true, .. } => "timestamptz",
        Type::Unknown | Type::Text | Type::Field | Type::Any => match column.rules.max_chars {
            Some(chars @ 1..=MAX_VARCHAR) => return format!("varchar({chars})"),
            _ => "text",
        },
    }
    .to_owned()
}
