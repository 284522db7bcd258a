use std::borrow::Borrow;

use serde::de::{self, DeserializeOwned, Visitor};

/// A type that an input can be read as: `str`, or any serde type that owns its data.
#[diagnostic::on_unimplemented(note = "read `str` for lines, or add `#[derive(serde::Deserialize)]`")]
pub trait Record: 'static {
    /// The form that serde can fill.
    #[doc(hidden)]
    type Owned: DeserializeOwned + Borrow<Self>;

    /// The line itself, if that is a record of this type.
    #[doc(hidden)]
    #[inline]
    fn from_line(_line: &str) -> Option<&Self> {
        None
    }
}

impl Record for str {
    type Owned = String;

    #[inline]
    fn from_line(line: &str) -> Option<&Self> {
        Some(line)
    }
}

impl<T: DeserializeOwned + 'static> Record for T {
    type Owned = T;
}

/// What a record type asks of a row.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Shape {
    /// Nothing: the row is only counted.
    Ignored,
    /// One value.
    Scalar,
    /// This many values, by position.
    Tuple(usize),
    /// Every value.
    List,
    /// Values by name.
    Struct {
        /// With their aliases.
        fields: &'static [&'static str],
        /// Whether it has `deny_unknown_fields`.
        denies_others: bool,
    },
    /// Every column with its name.
    Map,
    /// Whatever the file holds: lines, rows or objects.
    Untyped,
}

impl Shape {
    /// The shape of `T`, found by letting it start to deserialize.
    pub fn of<T: Record + ?Sized>() -> Self {
        <T::Owned as de::Deserialize>::deserialize(Probe).err().unwrap_or(Self::Ignored)
    }
}

impl de::Error for Shape {
    fn custom<T>(_: T) -> Self {
        Self::Scalar
    }

    fn unknown_field(_: &str, fields: &'static [&'static str]) -> Self {
        Self::Struct { fields, denies_others: true }
    }
}

impl std::error::Error for Shape {}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{self:?}")
    }
}

/// Answers the first request with an error that says what was requested.
struct Probe;

macro_rules! answer {
    ($shape:expr => $($method:ident($($argument:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $argument,)* _: V) -> Result<V::Value, Shape> {
            Err($shape)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Probe {
    type Error = Shape;

    answer!(Shape::Ignored => deserialize_ignored_any());
    answer!(Shape::Map => deserialize_any() deserialize_map());
    answer!(Shape::List => deserialize_seq());
    answer! { Shape::Scalar =>
        deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf()
        deserialize_option() deserialize_unit() deserialize_unit_struct(&str)
        deserialize_enum(&str, &[&str]) deserialize_identifier()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Shape> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, _: V) -> Result<V::Value, Shape> {
        Err(Shape::Tuple(len))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, len: usize, _: V) -> Result<V::Value, Shape> {
        Err(Shape::Tuple(len))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Shape> {
        let stranger = de::value::MapDeserializer::new(std::iter::once(("no field has this name", ())));
        let denies_others = matches!(visitor.visit_map(stranger), Err(Shape::Struct { .. }));
        Err(Shape::Struct { fields, denies_others })
    }
}
