//! Batches as the records that a job reads.

use std::borrow::Borrow;
use std::marker::PhantomData;

use quern_core::panic::catch;
use quern_core::store::Push;
use quern_core::{Error, Result};
use quern_formats::row::{self, Binding, Columns, Fault, Problem, TextCell};
use quern_formats::{Record, Shape};
use serde::de::value::SeqDeserializer;
use serde::de::{Deserializer, Error as _, Visitor};

use crate::convert::Converter;
use crate::{Batch, Cell, Type};

/// A way to read rows: as they come, or as some type.
pub trait Reading: Send + Sync + Sized + 'static {
    /// What the job gets.
    type Record: ?Sized;

    /// Which of the columns called `names` it needs, and how it reads batches of just those.
    fn of(names: &[String]) -> Result<(Vec<usize>, Self)>;

    /// Pushes the records of `batch`.
    fn deliver(&self, batch: &Batch, out: &mut dyn Push<Self::Record>) -> Result;
}

/// Each batch is one record.
pub struct Whole;

impl Reading for Whole {
    type Record = Batch;

    fn of(names: &[String]) -> Result<(Vec<usize>, Self)> {
        Ok(((0..names.len()).collect(), Self))
    }

    fn deliver(&self, batch: &Batch, out: &mut dyn Push<Batch>) -> Result {
        catch(|| out.push(batch))
    }
}

/// Each row is a `T`.
pub struct Typed<T: ?Sized>(Binding, PhantomData<fn(&T)>);

impl<T: Record + ?Sized> Reading for Typed<T> {
    type Record = T;

    fn of(names: &[String]) -> Result<(Vec<usize>, Self)> {
        let (columns, binding) = match Columns::new(names).bind(None, Shape::of::<T>())? {
            _ if Shape::of::<T>() == Shape::Ignored => (Vec::new(), Binding::Positions),
            Binding::Positions => ((0..names.len()).collect(), Binding::Positions),
            Binding::Selection(columns) => (columns, Binding::Positions),
            Binding::Names(named) => {
                let columns = named.iter().map(|(_, column)| *column).collect();
                (columns, Binding::Names(named.into_iter().map(|(name, _)| name).zip(0..).collect()))
            }
        };
        Ok((columns, Self(binding, PhantomData)))
    }

    fn deliver(&self, batch: &Batch, out: &mut dyn Push<T>) -> Result {
        let (mut row, mut last) = (0, None::<T::Owned>);
        let outcome = catch(|| {
            while row < batch.rows() {
                match row::read_row(&Row { batch, row }, &self.0, &mut last) {
                    Ok((record, taken)) if taken >= batch.columns().len() => out.push(record.borrow())?,
                    Ok((_, taken)) => return Err(wrong_count(batch, &taken.to_string())),
                    Err(problem) => return Err(explain(batch, &problem)),
                }
                row += 1;
            }
            Ok(())
        });
        outcome.map_err(|error| batch.blame_for(row, error))
    }
}

#[cold]
fn wrong_count(batch: &Batch, wanted: &str) -> Error {
    let names = batch.schema().names();
    Error::record(format!(
        "it has {} columns ({}), but the job reads {wanted}; choose them with `?columns=`",
        names.len(),
        names.join(", ")
    ))
}

#[cold]
fn explain(batch: &Batch, problem: &Problem) -> Error {
    match *problem.0 {
        Fault::TooFewFields => wrong_count(batch, "more"),
        Fault::Value { column: Some(at), .. } => {
            Error::record(format!("column `{}`: {problem}", batch.schema().columns[at].name))
        }
        _ => Error::record(problem),
    }
}

struct Row<'a> {
    batch: &'a Batch,
    row: usize,
}

impl<'a> row::Cells for Row<'a> {
    type Cell = Value<'a>;

    #[inline]
    fn count(&self) -> usize {
        self.batch.columns().len()
    }

    #[inline(always)]
    fn cell(&self, column: usize) -> Option<Value<'a>> {
        Some(Value(self.batch.columns().get(column)?.get(self.row)))
    }
}

/// A cell as a serde value. What has no type in serde is read from its text, as in a file.
pub struct Value<'a>(Cell<'a>);

impl Value<'_> {
    fn by_text<T>(self, read: impl FnOnce(TextCell<'_>) -> Result<T, Problem>) -> Result<T, Problem> {
        match self.0 {
            Cell::Null => Err(Problem::custom("it is NULL, which needs an `Option`")),
            Cell::Bytes(bytes) => read(TextCell::of(
                str::from_utf8(bytes).map_err(|_| Problem::custom("its bytes are no text"))?,
            )),
            cell => read(TextCell::of(cell.text(&mut String::new()))),
        }
    }

    /// Text goes by the rules for files. Other values must convert exactly.
    #[inline(never)]
    fn number<'de, V: Visitor<'de>>(self, kind: &Type, visitor: V) -> Result<V::Value, Problem> {
        match Converter::default().convert(self.0, kind).map_err(Problem::custom)? {
            Cell::Null => Err(Problem::custom("it is NULL, which needs an `Option`")),
            Cell::Decimal(digits, _) => match u128::try_from(digits) {
                Ok(digits) => visitor.visit_u128(digits),
                Err(_) => visitor.visit_i128(digits),
            },
            cell => Value(cell).deserialize_any(visitor),
        }
    }
}

macro_rules! numbers {
    ($($method:ident: $pattern:pat => $kind:expr;)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
            match self.0 {
                $pattern => self.deserialize_any(visitor),
                Cell::Field(text) => TextCell::of(text).$method(visitor),
                _ => self.number(&$kind, visitor),
            }
        }
    )*};
}

macro_rules! by_text {
    ($($method:ident($($name:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value, Problem> {
            self.by_text(|text| text.$method($($name,)* visitor))
        }
    )*};
}

impl<'de> Deserializer<'de> for Value<'_> {
    type Error = Problem;

    numbers! {
        deserialize_bool: Cell::Bool(_) => Type::Bool;
        deserialize_i8: Cell::Int(_) => Type::Int(8);
        deserialize_i16: Cell::Int(_) => Type::Int(16);
        deserialize_i32: Cell::Int(_) => Type::Int(32);
        deserialize_i64: Cell::Int(_) => Type::Int(64);
        deserialize_i128: Cell::Int(_) | Cell::UInt(_) => Type::Decimal(38, 0);
        deserialize_u8: Cell::Int(_) | Cell::UInt(_) => Type::UInt(8);
        deserialize_u16: Cell::Int(_) | Cell::UInt(_) => Type::UInt(16);
        deserialize_u32: Cell::Int(_) | Cell::UInt(_) => Type::UInt(32);
        deserialize_u64: Cell::Int(_) | Cell::UInt(_) => Type::UInt(64);
        deserialize_u128: Cell::Int(_) | Cell::UInt(_) => Type::Decimal(38, 0);
        deserialize_f32: Cell::Float(_) => Type::Float;
        deserialize_f64: Cell::Double(_) => Type::Double;
    }

    by_text! {
        deserialize_char() deserialize_string() deserialize_identifier() deserialize_map()
        deserialize_tuple_struct(name: &'static str, len: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.0 {
            Cell::Null => visitor.visit_unit(),
            Cell::Bool(flag) => visitor.visit_bool(flag),
            Cell::Int(number) => visitor.visit_i64(number),
            Cell::UInt(number) => visitor.visit_u64(number),
            Cell::Float(number) => visitor.visit_f32(number),
            Cell::Double(number) => visitor.visit_f64(number),
            Cell::Bytes(_) => self.deserialize_seq(visitor),
            Cell::Json(json) => serde_json::Deserializer::from_reader(json.as_bytes())
                .deserialize_any(visitor)
                .map_err(Problem::custom),
            _ => self.deserialize_string(visitor),
        }
    }

    /// Libraries' date types ask for a `str`, and some need the `T`. A `String` does not come here.
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let Cell::Timestamp(moment) = self.0 else { return self.deserialize_string(visitor) };
        let mut text = String::new();
        moment.write('T', &mut text);
        visitor.visit_string(text)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        if let Cell::Bytes(bytes) = self.0 {
            visitor.visit_bytes(bytes)
        } else {
            self.deserialize_string(visitor)
        }
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.0 {
            Cell::Bytes(bytes) => SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor),
            _ => self.by_text(|text| text.deserialize_seq(visitor)),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_seq(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        if matches!(self.0, Cell::Null) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_newtype_struct(self)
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
}
