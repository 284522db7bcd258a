//! In SQLite each value has a type of its own. A column only has an affinity, by which some values
//! are converted as they are stored.

use quern_table::{Cell, Column, Declared, Digits, Misfit, Type, exact_float, parse_hex};

pub const SYSTEM: &str = "sqlite";
// The types of values, as bits.
pub const INTEGER: u8 = 1;
pub const REAL: u8 = 2;
pub const TEXT: u8 = 4;
pub const BLOB: u8 = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Affinity {
    Integer,
    Text,
    None,
    Real,
    Numeric,
}

impl Affinity {
    pub fn of(column: &Column) -> Self {
        let declared = column.declared_in(SYSTEM).unwrap_or_default().to_ascii_uppercase();
        let has_any = |words: &[&str]| words.iter().any(|word| declared.contains(word));
        match () {
            () if has_any(&["INT"]) => Self::Integer,
            () if has_any(&["CHAR", "CLOB", "TEXT"]) => Self::Text,
            () if declared.is_empty() || has_any(&["BLOB"]) => Self::None,
            () if has_any(&["REAL", "FLOA", "DOUB"]) => Self::Real,
            () => Self::Numeric,
        }
    }
}

/// A column that takes any value. What it holds is [settled](settle) when it is read.
pub fn column(name: String, declared: &str) -> Column {
    // Only a strict table has this type, in which it means what no type means elsewhere.
    let sql = if declared.eq_ignore_ascii_case("any") { "" } else { declared }.to_owned();
    Column { declared: Some(Declared { system: SYSTEM.to_owned(), sql }), ..Column::new(name, Type::Unknown) }
}

/// Gives a column the type of its values. `seen` has a bit for each type of value.
pub fn settle(column: &mut Column, seen: u8) {
    let affinity = Affinity::of(column);
    column.kind = match (seen, affinity) {
        (INTEGER, _) | (0, Affinity::Integer) => Type::Int(64),
        (REAL, _) | (0, Affinity::Real) => Type::Double,
        (0, Affinity::None) if column.declared_in(SYSTEM) != Some("") => Type::Bytes,
        (BLOB, _) => Type::Bytes,
        (TEXT | 0, _) => Type::Text,
        _ => Type::Any,
    };
    // Such a column stores 2.0 as 2.
    column.fits = (seen == INTEGER | REAL && affinity != Affinity::None).then_some(Type::Double);
}

/// The type of a new column.
pub fn fitting(column: &Column) -> String {
    if let Some(declared) = column.declared_in(SYSTEM) {
        return declared.to_owned();
    }
    match column.kind {
        Type::Bool => "BOOLEAN",
        Type::Int(_) | Type::UInt(_) => "INTEGER",
        Type::Float | Type::Double => "REAL",
        Type::Bytes => "BLOB",
        Type::Date => "DATE",
        Type::Timestamp { .. } => "TIMESTAMP",
        Type::Any => "",
        // Decimals too, which any other type would round.
        _ => "TEXT",
    }
    .to_owned()
}

/// Buffers for [`Storer::store`].
#[derive(Default)]
pub struct Storer(String, Vec<u8>);

impl Storer {
    /// What a column of this affinity is to hold for `cell`: a value that it will not convert.
    pub fn store<'a>(&'a mut self, cell: Cell<'a>, affinity: Affinity) -> Result<Cell<'a>, Misfit> {
        let would_change =
            || format!("{} would not be stored exactly; only a TEXT column can hold it", cell.excerpt());
        let cell = match cell {
            Cell::Bool(flag) => Cell::Int(flag.into()),
            Cell::Float(number) if affinity != Affinity::Text => Cell::Double(number.into()),
            Cell::UInt(number) => i64::try_from(number).map_or(cell, Cell::Int),
            _ => cell,
        };
        match (cell, affinity) {
            (Cell::Null | Cell::Bytes(_), _) => return Ok(cell),
            (_, Affinity::Text) => return Ok(Cell::Text(cell.text(&mut self.0))),
            (Cell::Double(number), _) => return if number.is_nan() { Err(would_change()) } else { Ok(cell) },
            (Cell::Int(number), Affinity::Real) if number as f64 as i128 != number.into() => {
                return Err(would_change());
            }
            (Cell::Int(_), _) => return Ok(cell),
            (Cell::Field(text), _)
                if text.strip_prefix("\\x").and_then(|hex| parse_hex(hex, &mut self.1)).is_some() =>
            {
                return Ok(Cell::Bytes(&self.1));
            }
            (Cell::Text(text) | Cell::Field(text) | Cell::Json(text), Affinity::None) => {
                return Ok(Cell::Text(text));
            }
            (Cell::Field(""), _) => return Ok(Cell::Null),
            _ => {}
        }
        let text = cell.text(&mut self.0);
        let Some(digits) = Digits::parse(text.trim_ascii()) else {
            let infinity =
                matches!((cell, text), (Cell::Field(_) | Cell::Number(_), "Infinity" | "-Infinity"));
            return Ok(exact_float(text).filter(|_| infinity).map_or(Cell::Text(text), Cell::Double));
        };
        let integer = digits.scaled(0).and_then(|integer| integer.try_into().ok());
        let integer = integer
            .filter(|_| affinity != Affinity::Real && (affinity != Affinity::None || !text.contains('.')));
        integer
            .map(Cell::Int)
            .or_else(|| exact_float(text.trim_ascii()).map(Cell::Double))
            .ok_or_else(would_change)
    }
}
