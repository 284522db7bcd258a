//! A record as a serde value: a pair, one side of it, or a line.

use quern_core::Result;
use serde::de::{self, DeserializeSeed, Deserializer, Error, IntoDeserializer, Visitor};

use super::SIDES;
use super::reader::damaged;
use super::value::{Value, utf8};
use super::writable::Class;
use crate::row::Problem;

pub struct Pair<'a> {
    classes: &'a [Class; 2],
    values: [Value<'a>; 2],
    /// The side that a list or a map gives next.
    next: usize,
    line: &'a mut String,
}

impl<'a> Pair<'a> {
    /// `line` is a buffer.
    #[inline(always)]
    pub fn read(
        classes: &'a [Class; 2],
        key: &'a [u8],
        value: &'a [u8],
        line: &'a mut String,
    ) -> Result<Self> {
        let read = |side: usize, bytes| {
            let class = &classes[side];
            class.read(bytes).ok_or_else(|| damaged(format_args!("the {} is no {class}", SIDES[side])))
        };
        Ok(Self { classes, values: [read(0, key)?, read(1, value)?], next: 0, line })
    }

    /// The key, a tab and the value; or one of them if the other is null.
    #[inline(always)]
    pub fn into_line(self) -> Result<&'a str, Problem> {
        let Self { classes, values, line, .. } = self;
        let in_side = |side| move |problem| in_side(classes, side, &problem);
        let lone = lone_side(&values);
        if let Some(side) = lone
            && let Value::Text(bytes) = values[side]
        {
            return utf8(bytes).map_err(in_side(side));
        }
        line.clear();
        values[0].show(line).map_err(in_side(0))?;
        if lone.is_none() {
            line.push('\t');
        }
        values[1].show(line).map_err(in_side(1))?;
        Ok(line)
    }

    #[inline(always)]
    fn side<T>(&self, side: usize, read: impl FnOnce(Value<'a>) -> Result<T, Problem>) -> Result<T, Problem> {
        read(self.values[side]).map_err(|problem| in_side(self.classes, side, &problem))
    }

    #[inline]
    fn lone<T>(&self, read: impl FnOnce(Value<'a>) -> Result<T, Problem>) -> Result<T, Problem> {
        self.side(lone_side(&self.values).ok_or_else(|| self.is_a_pair())?, read)
    }

    #[inline]
    fn members<'de, V: Visitor<'de>>(mut self, len: usize, visitor: V) -> Result<V::Value, Problem> {
        if len == 1 && matches!(self.values[0], Value::Null) {
            self.next = 1;
        }
        let record = visitor.visit_seq(&mut self).map_err(|problem| match problem.is_too_few_fields() {
            true => self.is_a_pair(),
            false => problem,
        })?;
        let is_all_read = self.values[self.next..].iter().all(|value| matches!(value, Value::Null));
        if is_all_read { Ok(record) } else { Err(self.is_a_pair()) }
    }

    #[cold]
    fn is_a_pair(&self) -> Problem {
        let [key, value] = self.classes;
        Problem::custom(format_args!(
            "a record is a pair of {key} and {value}; read it as `(K, V)`, as a struct of two fields or as `str`"
        ))
    }
}

/// The side that stands for the record, because the other is null.
#[inline(always)]
fn lone_side(values: &[Value<'_>; 2]) -> Option<usize> {
    match values {
        [Value::Null, _] => Some(1),
        [_, Value::Null] => Some(0),
        _ => None,
    }
}

#[cold]
fn in_side(classes: &[Class; 2], side: usize, problem: &Problem) -> Problem {
    Problem::custom(format_args!("the {} ({}): {problem}", SIDES[side], classes[side]))
}

macro_rules! from_lone_side {
    ($($method:ident($($name:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value, Problem> {
            self.lone(|value| value.$method($($name,)* visitor))
        }
    )*};
}

impl<'de> Deserializer<'de> for Pair<'_> {
    type Error = Problem;

    from_lone_side! {
        deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_bytes() deserialize_byte_buf() deserialize_option() deserialize_identifier()
        deserialize_unit() deserialize_unit_struct(name: &'static str)
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }

    fn deserialize_any<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_map(&mut self)
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_str(self.into_line()?)
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match lone_side(&self.values) {
            Some(side) => self.side(side, |value| value.deserialize_seq(visitor)),
            None => self.members(2, visitor),
        }
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Problem> {
        self.members(len, visitor)
    }

    #[inline]
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Problem> {
        self.members(len, visitor)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        self.members(fields.len(), visitor)
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any!(map);
}

impl<'de> de::SeqAccess<'de> for Pair<'_> {
    type Error = Problem;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Problem> {
        if self.next == SIDES.len() { Ok(None) } else { de::MapAccess::next_value_seed(self, seed).map(Some) }
    }
}

impl<'de> de::MapAccess<'de> for Pair<'_> {
    type Error = Problem;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Problem> {
        SIDES.get(self.next).map(|name| seed.deserialize(name.into_deserializer())).transpose()
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Problem> {
        self.next += 1;
        self.side(self.next - 1, |value| seed.deserialize(value))
    }
}
