use std::fmt::{self, Display, Write};

use serde::{Deserialize, Serialize};

use crate::time::{self, Moment};
use crate::{Type, convert, number};

/// One value, whatever its column's type. It prints as it is written to text files.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cell<'a> {
    /// NULL.
    Null,
    /// True or false.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// An integer from a column without a sign.
    UInt(u64),
    /// An `f32`.
    Float(f32),
    /// An `f64`.
    Double(f64),
    /// Digits, and how many of them follow the point. See [`NAN_DECIMAL`](crate::NAN_DECIMAL).
    Decimal(i128, u8),
    /// A decimal number of any size, `NaN`, `Infinity` or `-Infinity`.
    Number(&'a str),
    /// Text.
    Text(&'a str),
    /// Text from a file that has no types.
    Field(&'a str),
    /// JSON text.
    Json(&'a str),
    /// Bytes.
    Bytes(&'a [u8]),
    /// Days since 1970. See [`time::Day`].
    Date(i32),
    /// Nanoseconds since midnight, or a length of time.
    Time(i64),
    /// A day with a time of day.
    Timestamp(Moment),
}

impl<'a> Cell<'a> {
    /// What Cassandra allows in a column of any type, and tells from NULL: a value of no bytes.
    pub const EMPTY: Self = Self::Bytes(&[]);

    /// Whether it is [`Cell::EMPTY`], or the spelling of that in a file.
    #[inline]
    pub fn spells_empty(self) -> bool {
        matches!(self, Self::Bytes([]) | Self::Field("\\x"))
    }

    /// Its text, if that is how it is kept.
    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        match self {
            Self::Number(text) | Self::Text(text) | Self::Field(text) | Self::Json(text) => Some(text),
            _ => None,
        }
    }

    /// Its text, for which `buffer` is used if need be.
    #[inline]
    pub fn text<'b>(self, buffer: &'b mut String) -> &'b str
    where
        'a: 'b,
    {
        if let Some(text) = self.as_str() {
            return text;
        }
        buffer.clear();
        self.write(buffer);
        buffer
    }

    /// Appends its text.
    #[inline]
    pub fn write(self, out: &mut String) {
        match self {
            Self::Null => out.push_str("NULL"),
            Self::Bool(flag) => out.push_str(if flag { "true" } else { "false" }),
            Self::Int(number) => out.push_str(itoa::Buffer::new().format(number)),
            Self::UInt(number) => out.push_str(itoa::Buffer::new().format(number)),
            Self::Float(number) if number.is_finite() => out.push_str(zmij::Buffer::new().format(number)),
            Self::Float(number) => Self::Double(number.into()).write(out),
            Self::Double(f64::INFINITY) => out.push_str("Infinity"),
            Self::Double(f64::NEG_INFINITY) => out.push_str("-Infinity"),
            Self::Double(number) => out.push_str(zmij::Buffer::new().format(number)),
            Self::Decimal(digits, scale) => number::write_decimal(digits, scale, out),
            Self::Number(text) | Self::Text(text) | Self::Field(text) | Self::Json(text) => {
                out.push_str(text)
            }
            Self::Bytes(bytes) => {
                out.push_str("\\x");
                convert::write_hex(bytes, out);
            }
            Self::Date(days) => time::Day::of(days).write(out),
            Self::Time(nanos) => time::write_time(nanos, out),
            Self::Timestamp(moment) => moment.write(if moment.is_utc { 'T' } else { ' ' }, out),
        }
    }

    /// Appends it as JSON. What JSON has no type for is a string.
    pub fn write_json(self, out: &mut String) {
        let start = out.len();
        self.write(out);
        let is_json = match self {
            Self::Null => return out.replace_range(start.., "null"),
            // A JSON column's `null` and `"a"` must stay apart from NULL and from the text `a`.
            Self::Json(json) => {
                json.starts_with(['{', '[']) && json.ends_with(['}', ']']) && !json.contains(['\n', '\r'])
            }
            Self::Bool(_) | Self::Int(_) | Self::UInt(_) => true,
            Self::Float(_) | Self::Double(_) | Self::Decimal(..) => {
                out.ends_with(|last: char| last.is_ascii_digit())
            }
            Self::Number(text) => serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok(),
            _ => false,
        };
        if !is_json {
            quote_json(out, start);
        }
    }

    /// The type of a column that is made for it.
    pub fn kind(self) -> Type {
        match self {
            Self::Null => Type::Unknown,
            Self::Bool(_) => Type::Bool,
            Self::Int(_) => Type::Int(64),
            Self::UInt(_) => Type::UInt(64),
            Self::Float(_) => Type::Float,
            Self::Double(_) => Type::Double,
            Self::Decimal(_, scale) => Type::Decimal(38, scale),
            Self::Number(_) => Type::Number,
            Self::Text(_) => Type::Text,
            Self::Field(_) => Type::Field,
            Self::Json(_) => Type::Json,
            Self::Bytes(_) => Type::Bytes,
            Self::Date(_) => Type::Date,
            Self::Time(_) => Type::Time { has_nanos: true },
            Self::Timestamp(moment) => Type::Timestamp { has_nanos: false, is_utc: moment.is_utc },
        }
    }

    /// As a message shows it.
    #[cold]
    pub fn excerpt(self) -> String {
        struct Bare(String);
        impl fmt::Debug for Bare {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
        match self {
            Self::Text(text) | Self::Field(text) | Self::Json(text) => quern_core::excerpt(&text),
            _ => quern_core::excerpt(&Bare(self.to_string())),
        }
    }
}

/// Turns what `out` has from `start` on into a JSON string.
pub fn quote_json(out: &mut String, start: usize) {
    if out.as_bytes()[start..]
        .iter()
        .fold(false, |found, &byte| found | (byte < b' ' || byte == b'"' || byte == b'\\'))
    {
        let text = serde_json::Value::String(out.split_off(start));
        let _ = write!(out, "{text}");
    } else {
        out.insert(start, '"');
        out.push('"');
    }
}

impl Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text(&mut String::new()))
    }
}
