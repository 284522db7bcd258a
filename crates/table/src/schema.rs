use std::fmt::{self, Display};

use arrow_schema::DataType;
use serde::{Deserialize, Serialize};

use crate::Rules;

/// What a column holds. Every store's types map to these, and `docs/tables.md` says how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Type {
    /// Nothing but NULL has been seen. A column of an output that has this type takes any value as it is.
    Unknown,
    /// True or false.
    Bool,
    /// An integer of 8, 16, 32 or 64 bits.
    Int(u8),
    /// The same without a sign.
    UInt(u8),
    /// An `f32`.
    Float,
    /// An `f64`.
    Double,
    /// So many digits, at most 38, and so many of them after the point.
    Decimal(u8, u8),
    /// A decimal number of any size, kept as its digits.
    Number,
    /// Text.
    Text,
    /// Text from a file that has no types. It may spell a value of any type.
    Field,
    /// JSON text.
    Json,
    /// A UUID, kept as text.
    Uuid,
    /// Bytes.
    Bytes,
    /// A day.
    Date,
    /// A time of day.
    Time {
        /// Whether it counts nanoseconds, and not microseconds.
        has_nanos: bool,
    },
    /// A length of time, in microseconds.
    Duration,
    /// A day with a time of day.
    Timestamp {
        /// Whether it counts nanoseconds, and not microseconds.
        has_nanos: bool,
        /// Whether it is an instant, and not what a clock in some unknown place shows.
        is_utc: bool,
    },
    /// Each value is an integer, a double, text or bytes, as in SQLite.
    Any,
    /// A list, map or struct from Parquet. Everywhere else it is JSON.
    #[serde(skip)]
    Nested(DataType),
}

/// A column's type in its own database's words, by which a copy to the same kind gets the same type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    /// The kind of database.
    pub system: String,
    /// The type. It may come from a file, so it must be checked before it is used in SQL.
    pub sql: String,
}

/// A column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    /// Its name.
    pub name: String,
    /// What it holds.
    pub kind: Type,
    /// A more useful type that holds all its values, which a new table or file gives it.
    pub fits: Option<Type>,
    /// Whether it may hold NULL.
    pub is_nullable: bool,
    /// Whether its database computes it, so that it cannot be written.
    pub is_generated: bool,
    /// Its type in its database.
    pub declared: Option<Declared>,
    /// Which values of its type it cannot hold.
    pub rules: Rules,
}

/// The columns of some rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The columns.
    pub columns: Vec<Column>,
    /// The names of those that tell the rows apart, or none.
    pub key: Vec<String>,
    /// Whether the names were made up, so that the columns meet others by position.
    pub is_unnamed: bool,
}

impl Column {
    /// One that may hold NULL and every value of its type.
    pub fn new(name: impl Into<String>, kind: Type) -> Self {
        Self {
            name: name.into(),
            kind,
            fits: None,
            is_nullable: true,
            is_generated: false,
            declared: None,
            rules: Rules::default(),
        }
    }

    /// The same column in a new table or file.
    #[must_use]
    pub fn copied_as(&self, name: String) -> Self {
        let kind = self.fits.clone().unwrap_or_else(|| self.kind.clone());
        Self {
            name,
            kind: if kind == Type::Unknown { Type::Text } else { kind },
            fits: None,
            is_generated: false,
            ..self.clone()
        }
    }

    /// Its declared type, if that is one of `system`.
    pub fn declared_in(&self, system: &str) -> Option<&str> {
        self.declared.as_ref().filter(|declared| declared.system == system).map(|declared| &*declared.sql)
    }

    /// Its declared type, or else the name of what it holds.
    pub fn type_name(&self) -> String {
        let declared = self.declared.as_ref().filter(|declared| !declared.sql.is_empty());
        declared.map_or_else(
            || self.fits.as_ref().unwrap_or(&self.kind).to_string(),
            |declared| declared.sql.clone(),
        )
    }
}

impl Schema {
    /// With no key.
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        Self { columns: columns.into_iter().collect(), ..Self::default() }
    }

    /// The names of the columns.
    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    /// The place of the column with exactly this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    /// Some columns, with the key if it is among them.
    #[must_use]
    pub fn select(&self, columns: &[usize]) -> Self {
        let selected = Self::new(columns.iter().map(|&column| self.columns[column].clone()));
        let has_key = self.key.iter().all(|name| selected.position(name).is_some());
        Self {
            key: if has_key { self.key.clone() } else { Vec::new() },
            is_unnamed: self.is_unnamed,
            ..selected
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Int(bits) => return write!(f, "int{bits}"),
            Self::UInt(bits) => return write!(f, "uint{bits}"),
            Self::Decimal(digits, scale) => return write!(f, "decimal({digits},{scale})"),
            Self::Nested(nested) => return write!(f, "{nested}"),
            Self::Unknown => "null",
            Self::Bool => "boolean",
            Self::Float => "float",
            Self::Double => "double",
            Self::Number => "number",
            Self::Text | Self::Field => "text",
            Self::Json => "json",
            Self::Uuid => "uuid",
            Self::Bytes => "bytes",
            Self::Date => "date",
            Self::Time { .. } => "time",
            Self::Duration => "duration",
            Self::Timestamp { is_utc: false, .. } => "timestamp",
            Self::Timestamp { is_utc: true, .. } => "timestamp with time zone",
            Self::Any => "any",
        })
    }
}
