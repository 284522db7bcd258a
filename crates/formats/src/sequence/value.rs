//! A key or a value as a serde value. It converts only where nothing is lost.

use std::fmt::{Debug, UpperExp, Write};

use serde::de::value::SeqDeserializer;
use serde::de::{Deserializer, Error, IntoDeserializer, Visitor};

use crate::delimited::{Cell, Marking};
use crate::row::Problem;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f32),
    Double(f64),
    /// Hadoop does not check that this is UTF-8.
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    /// Of a class that quern does not know.
    Opaque,
}

impl Value<'_> {
    /// Appends what Java's `toString` gives, or nothing for null.
    #[inline(always)]
    pub fn show(self, out: &mut String) -> Result<(), Problem> {
        match self {
            Self::Null => {}
            Self::Bool(flag) => out.push_str(if flag { "true" } else { "false" }),
            Self::Integer(number) => out.push_str(itoa::Buffer::new().format(number)),
            Self::Float(number) => show_float(number, out),
            Self::Double(number) => show_float(number, out),
            Self::Text(bytes) => out.push_str(utf8(bytes)?),
            Self::Bytes(bytes) => show_hex(bytes, out),
            Self::Opaque => return Err(unknown_class()),
        }
        Ok(())
    }

    /// The number as an `f64`, if it is a number and exactly that.
    #[inline]
    fn exact_double(self) -> Option<f64> {
        match self {
            Self::Integer(number) => Some(number as f64).filter(|near| *near as i128 == number.into()),
            Self::Float(number) => Some(number.into()),
            Self::Double(number) => Some(number),
            _ => None,
        }
    }

    #[cold]
    fn does_not_fit(self, target: &str) -> Problem {
        let mut shown = String::new();
        match self.show(&mut shown) {
            Ok(()) if shown.is_empty() => Problem::custom(format_args!("it is empty, but must be {target}")),
            Ok(()) => Problem::custom(format_args!("{} is not {target}", quern_core::excerpt(&shown))),
            Err(problem) => problem,
        }
    }
}

fn show_float<F: Copy + Into<f64> + Debug + UpperExp>(number: F, out: &mut String) {
    let (wide, start) = (number.into(), out.len());
    // Writing to a `String` cannot fail.
    if wide.is_infinite() {
        out.push_str(if wide < 0.0 { "-Infinity" } else { "Infinity" });
    } else if wide.is_nan() || wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        let _ = write!(out, "{number:?}");
    } else {
        let _ = write!(out, "{number:E}");
        if let Some(exponent) = out[start..].find('E').filter(|_| !out[start..].contains('.')) {
            out.insert_str(start + exponent, ".0");
        }
    }
}

fn show_hex(bytes: &[u8], out: &mut String) {
    let digit = |half: u8| char::from(b"0123456789abcdef"[usize::from(half)]);
    for (at, byte) in bytes.iter().enumerate() {
        out.extend((at > 0).then_some(' '));
        out.extend([digit(byte >> 4), digit(byte & 15)]);
    }
}

#[inline]
pub fn utf8(bytes: &[u8]) -> Result<&str, Problem> {
    simdutf8::basic::from_utf8(bytes)
        .map_err(|_| Problem::custom("these bytes are not valid UTF-8; read them as a `Vec<u8>`"))
}

/// A `Text` converts as a quoted field of CSV does.
#[inline]
fn cell(bytes: &[u8]) -> Result<Cell<'_>, Problem> {
    utf8(bytes).map(|raw| Cell { raw, marking: Marking::Quoted })
}

#[cold]
fn unknown_class() -> Problem {
    Problem::custom(
        "quern does not know this class; write it as Text, BytesWritable or a number, or pass over it with \
         `serde::de::IgnoredAny`",
    )
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
            match self {
                Self::Integer(number) => visitor.visit_i64(number),
                Self::Text(bytes) => cell(bytes)?.$method(visitor),
                _ => match self.exact_double() {
                    Some(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
                        visitor.visit_i64(number as i64)
                    }
                    _ => Err(self.does_not_fit("an integer")),
                },
            }
        }
    )*};
}

macro_rules! parsed_from_text {
    ($($method:ident($($name:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value, Problem> {
            match self {
                Self::Text(bytes) => cell(bytes)?.$method($($name,)* visitor),
                _ => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Value<'_> {
    type Error = Problem;

    integers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    parsed_from_text! {
        deserialize_bool() deserialize_map() deserialize_tuple(len: usize)
        deserialize_tuple_struct(name: &'static str, len: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self {
            Self::Null => visitor.visit_unit(),
            Self::Bool(flag) => visitor.visit_bool(flag),
            Self::Integer(number) => visitor.visit_i64(number),
            Self::Float(number) => visitor.visit_f32(number),
            Self::Double(number) => visitor.visit_f64(number),
            Self::Text(bytes) => visitor.visit_str(utf8(bytes)?),
            Self::Bytes(bytes) => SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor),
            Self::Opaque => Err(unknown_class()),
        }
    }

    #[inline]
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match (self, self.exact_double()) {
            (Self::Text(bytes), _) => cell(bytes)?.deserialize_f32(visitor),
            (_, Some(wide)) if wide.is_nan() || f64::from(wide as f32) == wide => {
                visitor.visit_f32(wide as f32)
            }
            _ => Err(self.does_not_fit("a number that f32 holds exactly")),
        }
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match (self, self.exact_double()) {
            (Self::Text(bytes), _) => cell(bytes)?.deserialize_f64(visitor),
            (_, Some(number)) => visitor.visit_f64(number),
            _ => Err(self.does_not_fit("a number that f64 holds exactly")),
        }
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self {
            Self::Text(bytes) | Self::Bytes(bytes) => visitor.visit_str(utf8(bytes)?),
            Self::Integer(number) => visitor.visit_str(itoa::Buffer::new().format(number)),
            Self::Null => Err(self.does_not_fit("text")),
            _ => {
                let mut shown = String::new();
                self.show(&mut shown).and_then(|()| visitor.visit_string(shown))
            }
        }
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self {
            Self::Text(bytes) | Self::Bytes(bytes) => visitor.visit_bytes(bytes),
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_bytes(visitor)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self {
            Self::Text(bytes) | Self::Bytes(bytes) => {
                SeqDeserializer::new(bytes.iter().copied().map(Byte)).deserialize_any(visitor)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        if matches!(self, Self::Null) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any!(char unit unit_struct identifier);
}

/// Reads as `u8` only, or the text `[1,2]` would become five numbers in a `Vec<u32>`.
struct Byte(u8);

impl<'de> Deserializer<'de> for Byte {
    type Error = Problem;

    #[inline]
    fn deserialize_u8<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_u8(self.0)
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Problem> {
        Err(Problem::custom("the only list that it reads as is a `Vec<u8>`"))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, Problem> for Byte {
    type Deserializer = Self;

    #[inline]
    fn into_deserializer(self) -> Self {
        self
    }
}
