//! One field as a serde value. The type says what the text is; nothing is guessed.

use std::borrow::Cow;
use std::str::FromStr;

use quern_core::excerpt;
use serde::de::{self, IntoDeserializer, Visitor};

use super::TEXT_NULL;
use crate::row::Problem;

/// Text as a serde value of whatever type is asked for.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    /// Without the quotes around it.
    pub(crate) raw: &'a str,
    pub(crate) marking: Marking,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Marking {
    /// In a dialect without quotes, where `\N` is NULL.
    Text,
    /// Without quotes, so NULL when empty.
    Bare,
    Quoted,
    /// Quoted, with doubled quotes inside.
    Escaped,
    /// In a row that holds no value at all, which is a record only if every field is optional.
    Blank,
}

impl<'a> Cell<'a> {
    /// `text` as it stands, which is never NULL.
    #[inline]
    pub fn of(text: &'a str) -> Self {
        Self { raw: text, marking: Marking::Quoted }
    }

    #[inline]
    pub(crate) fn text(self) -> Cow<'a, str> {
        if self.marking == Marking::Escaped { self.raw.replace("\"\"", "\"").into() } else { self.raw.into() }
    }

    #[inline]
    fn is_null(self) -> bool {
        match self.marking {
            Marking::Text => self.raw == TEXT_NULL,
            Marking::Bare | Marking::Blank => self.raw.is_empty(),
            Marking::Quoted | Marking::Escaped => false,
        }
    }

    /// The usual integer: a few digits and nothing else. It is small enough to inline.
    #[inline(always)]
    fn plain_digits(self) -> Option<u64> {
        const MAX_DIGITS: usize = 19;
        let add = |number: u64, byte: u8| byte.is_ascii_digit().then(|| number * 10 + u64::from(byte - b'0'));
        (1..=MAX_DIGITS).contains(&self.raw.len()).then(|| self.raw.bytes().try_fold(0, add))?
    }

    #[inline(never)]
    fn integer<T: FromStr>(self, expected: &str) -> Result<T, Problem> {
        let text = self.raw.trim();
        text.parse().ok().or_else(|| whole_number(text)?.parse().ok()).ok_or_else(|| self.is_not(expected))
    }

    fn float<T: FromStr + Into<f64> + Copy>(self) -> Result<T, Problem> {
        match self.raw.trim().parse::<T>() {
            Ok(number) if number.into().is_infinite() && self.raw.contains(char::is_numeric) => {
                Err(self.is_not(&format!("a number that fits in {}", std::any::type_name::<T>())))
            }
            parsed => parsed.map_err(|_| self.is_not("a number such as -1234.5")),
        }
    }

    #[cold]
    fn is_not(self, expected: &str) -> Problem {
        match self.raw.trim() {
            "" => {
                let null =
                    if self.marking == Marking::Text { ", for which plain text has `\\N`" } else { "" };
                de::Error::custom(format_args!(
                    "it is empty, but must be {expected}; an `Option` can be `None`{null}"
                ))
            }
            _ => de::Error::custom(format_args!("{} is not {expected}", excerpt(&self.text()))),
        }
    }

    /// Lists, maps and the like are JSON inside a cell.
    fn json<T>(self, read: impl FnOnce(&mut Json<'_>) -> serde_json::Result<T>) -> Result<T, Problem> {
        let text = self.text();
        let mut json = serde_json::Deserializer::from_reader(text.as_bytes());
        read(&mut json).and_then(|value| json.end().map(|()| value)).map_err(|error| {
            de::Error::custom(format_args!(
                "{} is not the JSON that this field needs: {error}",
                excerpt(&text)
            ))
        })
    }
}

/// The digits of a whole number that is written as `12.0` or `1.20E+02`.
///
/// Not `1.2E+11`, which is how a spreadsheet rounds an id, nor `1.000`, which may be a thousand.
fn whole_number(text: &str) -> Option<String> {
    let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, ""));
    let (whole, fraction) = number.split_once('.')?;
    let shift =
        if exponent.is_empty() { Some(0).filter(|_| fraction.len() != 3) } else { exponent.parse().ok() }?;
    let (digits, zeros) = fraction.split_at_checked(shift)?;
    zeros.bytes().all(|byte| byte == b'0').then(|| [whole, digits].concat())
}

type Json<'a> = serde_json::Deserializer<serde_json::de::IoRead<&'a [u8]>>;

macro_rules! integers {
    ($($method:ident $visit:ident $type:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
            match self.plain_digits().and_then(|number| $type::try_from(number).ok()) {
                Some(number) => visitor.$visit(number),
                None => visitor.$visit(self.integer(concat!("an integer that fits in ", stringify!($type)))?),
            }
        }
    )*};
}

macro_rules! from_json {
    ($($method:ident($($name:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value, Problem> {
            self.json(|json| json.$method($($name,)* visitor))
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Cell<'_> {
    type Error = Problem;

    integers! {
        deserialize_i8 visit_i8 i8  deserialize_i16 visit_i16 i16  deserialize_i32 visit_i32 i32
        deserialize_u8 visit_u8 u8  deserialize_u16 visit_u16 u16  deserialize_u32 visit_u32 u32
        deserialize_i64 visit_i64 i64  deserialize_i128 visit_i128 i128
        deserialize_u64 visit_u64 u64  deserialize_u128 visit_u128 u128
    }

    from_json! {
        deserialize_seq() deserialize_map() deserialize_bytes() deserialize_byte_buf()
        deserialize_tuple(len: usize)
        deserialize_tuple_struct(name: &'static str, len: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        if self.is_null() && self.marking != Marking::Blank {
            visitor.visit_unit()
        } else {
            self.deserialize_str(visitor)
        }
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_f32(self.float()?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_f64(self.float()?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let is_any = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(self.raw.trim()));
        let is_true = is_any(["true", "t", "yes", "y", "1"]);
        if is_true || is_any(["false", "f", "no", "n", "0"]) {
            return visitor.visit_bool(is_true);
        }
        Err(self.is_not("true or false"))
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.marking {
            Marking::Escaped => visitor.visit_string(self.text().into_owned()),
            Marking::Blank => Err(self.is_not("text")),
            _ => visitor.visit_str(self.raw),
        }
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_unit()
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        if self.raw.starts_with('{') || self.marking == Marking::Blank {
            return self.json(|json| json.deserialize_enum(name, variants, visitor));
        }
        let text = self.text();
        let known = (variants.iter().find(|variant| **variant == text))
            .or_else(|| variants.iter().find(|variant| variant.eq_ignore_ascii_case(text.trim())));
        visitor.visit_enum(known.copied().unwrap_or(&text).into_deserializer())
    }

    serde::forward_to_deserialize_any!(char identifier);
}
