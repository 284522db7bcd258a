//! A table's columns as quern's, and the table for columns that come from anywhere.

use quern_core::{Error, Result};
use quern_table::{Column, Declared, Rules, Schema, Type};
use serde::{Deserialize, Serialize};

use crate::cql_type::{CqlType, Native, quote};

const SYSTEM: &str = "cassandra";

/// In the order of `SELECT *`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    Partition,
    Clustering { is_descending: bool },
    Static,
    Regular,
}

/// What follows a column's declared type. Parquet files keep it, so it must not change.
const ROLES: [(Role, &str); 5] = [
    (Role::Partition, " partition key"),
    (Role::Clustering { is_descending: false }, " clustering"),
    (Role::Clustering { is_descending: true }, " clustering desc"),
    (Role::Static, " static"),
    (Role::Regular, ""),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CqlColumn {
    pub name: String,
    pub kind: CqlType,
    pub role: Role,
}

impl Role {
    pub fn is_key(self) -> bool {
        self < Self::Static
    }
}

impl Native {
    pub fn kind(self) -> Type {
        match self {
            Self::Ascii | Self::Text | Self::Inet | Self::Duration => Type::Text,
            Self::Blob => Type::Bytes,
            Self::Boolean => Type::Bool,
            Self::TinyInt => Type::Int(8),
            Self::SmallInt => Type::Int(16),
            Self::Int => Type::Int(32),
            Self::BigInt | Self::Counter => Type::Int(64),
            Self::Float => Type::Float,
            Self::Double => Type::Double,
            Self::Decimal | Self::VarInt => Type::Number,
            Self::Date => Type::Date,
            Self::Time => Type::Time { has_nanos: true },
            Self::Timestamp => Type::Timestamp { has_nanos: false, is_utc: true },
            Self::Uuid | Self::TimeUuid => Type::Uuid,
        }
    }

    /// Whether a value of no bytes is an ordinary one.
    pub fn is_string(self) -> bool {
        matches!(self, Self::Ascii | Self::Text | Self::Blob)
    }
}

impl CqlColumn {
    /// Any may be NULL or empty: a partition with only static values has no clustering.
    pub fn column(&self) -> Column {
        let (kind, holds_empty) = match self.kind {
            CqlType::Native(native) => (native.kind(), !native.is_string()),
            _ => (Type::Json, true),
        };
        let role = ROLES.iter().find(|(role, _)| *role == self.role).map_or("", |(_, words)| words);
        Column {
            rules: Rules { holds_empty, ..Rules::default() },
            declared: Some(Declared { system: SYSTEM.to_owned(), sql: self.kind.described() + role }),
            ..Column::new(&self.name, kind)
        }
    }

    fn declared(column: &Column) -> Option<Self> {
        let mut text = column.declared_in(SYSTEM)?;
        let kind = CqlType::take(&mut text, &|_| None)?;
        let (role, _) = ROLES.into_iter().find(|(_, words)| *words == text)?;
        Some(Self { name: column.name.clone(), kind, role })
    }

    fn fitting(column: &Column) -> Self {
        let native = match column.kind {
            Type::Bool => Native::Boolean,
            Type::Int(8) => Native::TinyInt,
            Type::Int(16) | Type::UInt(8) => Native::SmallInt,
            Type::Int(32) | Type::UInt(16) => Native::Int,
            Type::Int(_) | Type::UInt(32) => Native::BigInt,
            Type::UInt(_) => Native::VarInt,
            Type::Float => Native::Float,
            Type::Double => Native::Double,
            Type::Decimal(..) | Type::Number => Native::Decimal,
            Type::Uuid => Native::Uuid,
            Type::Bytes => Native::Blob,
            Type::Date => Native::Date,
            Type::Time { .. } => Native::Time,
            Type::Duration => Native::Duration,
            Type::Timestamp { .. } => Native::Timestamp,
            Type::Unknown | Type::Text | Type::Field | Type::Json | Type::Any | Type::Nested(_) => {
                Native::Text
            }
        };
        Self { name: column.name.clone(), kind: CqlType::Native(native), role: Role::Regular }
    }
}

pub fn schema(columns: &[CqlColumn]) -> Schema {
    let key = columns.iter().filter(|column| column.role.is_key()).map(|column| column.name.clone());
    Schema { key: key.collect(), ..Schema::new(columns.iter().map(CqlColumn::column)) }
}

/// Their names in CQL, with commas between.
pub fn list<'a>(columns: impl IntoIterator<Item = &'a CqlColumn>) -> String {
    Vec::from_iter(columns.into_iter().map(|column| quote(&column.name))).join(", ")
}

/// The columns of a new table, its key first. Unless they come with their roles, the first
/// column of the key is the partition key.
pub fn for_new_table(wanted: &Schema) -> Result<Vec<CqlColumn>> {
    if wanted.key.is_empty() {
        return Err(Error::new(
            "it does not exist, and a new table needs a key; name its columns with `?key=`",
        ));
    }
    let column = |column| CqlColumn::declared(column).unwrap_or_else(|| CqlColumn::fitting(column));
    let mut columns = Vec::from_iter(wanted.columns.iter().map(column));
    let place = |column: &CqlColumn| wanted.key.iter().position(|name| *name == column.name);
    columns.sort_by_key(|column| place(column).unwrap_or(usize::MAX));
    let keeps_roles = columns.iter().all(|column| column.role.is_key() == place(column).is_some())
        && columns[0].role == Role::Partition
        && columns.is_sorted_by_key(|column| column.role != Role::Partition);
    let has_clustering = columns.iter().any(|column| matches!(column.role, Role::Clustering { .. }));
    for column in &mut columns {
        column.role = match place(column) {
            _ if keeps_roles && (has_clustering || column.role != Role::Static) => column.role,
            Some(0) => Role::Partition,
            Some(_) => Role::Clustering { is_descending: false },
            None => Role::Regular,
        };
        column.kind = match column.kind.clone() {
            // A counter can only be added to, which cannot be repeated safely.
            CqlType::Native(Native::Counter) => CqlType::Native(Native::BigInt),
            kind if column.role.is_key() => kind.frozen(),
            kind => kind,
        };
    }
    Ok(columns)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declared_type_is_read_and_written_as_it_was_released() {
        let stored = r#"frozen<"point"("x" int, "tags" frozen<set<text>>)> clustering desc"#;
        let declared = |sql: &str| {
            let declared = Some(Declared { system: "cassandra".to_owned(), sql: sql.to_owned() });
            CqlColumn::declared(&Column { declared, ..Column::new("c", Type::Json) })
        };
        let column = declared(stored).unwrap();
        assert_eq!(
            (&*column.kind.cql(), column.role),
            (r#"frozen<"point">"#, Role::Clustering { is_descending: true })
        );
        assert_eq!(column.column().type_name(), stored);
        assert_eq!(declared("int, other int"), None);
    }
}
