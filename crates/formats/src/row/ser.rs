//! A serde value as a row; the mirror of `de.rs`.

use std::fmt::{self, Display};

use quern_core::{Error, Result};
use serde::ser::{self, Impossible, Serialize};

use crate::json;

/// The names of the fields, as the first row has them.
#[derive(Default)]
pub struct Names {
    /// Empty for a member of a tuple.
    pub list: Vec<String>,
    /// Whether there has been a row.
    pub is_known: bool,
    /// Under a header, and for a map, whose order may vary.
    pub must_agree: bool,
}

impl Names {
    /// Members of a tuple are `key` and `value` where they can be, and otherwise numbered.
    pub fn filled_in(&self) -> Vec<String> {
        let names = &self.list;
        let unnamed = names.iter().filter(|name| name.is_empty()).count();
        let name = |(at, name): (usize, &String)| {
            let role = if at + 1 == names.len() { "value" } else { "key" };
            let has_role = (at == 0 || at + 1 == names.len()) && (unnamed == 1 || names.len() == 2);
            match name.as_str() {
                "" if has_role && !names.iter().any(|other| other == role) => role.to_owned(),
                "" => format!("column{}", at + 1),
                // As when the key's field is also in the value.
                _ if names[..at].contains(name) => format!("{name}{}", at + 1),
                _ => name.clone(),
            }
        };
        names.iter().enumerate().map(name).collect()
    }
}

/// Takes the cells of a row, from left to right.
pub trait CellWriter {
    /// Takes NULL.
    fn null(&mut self) -> Result;
    /// Takes a truth value.
    fn bool(&mut self, flag: bool) -> Result;
    /// Takes an integer whose Rust type has so many bits.
    fn signed(&mut self, number: i64, bits: u8) -> Result;
    /// The same, for a type without a sign.
    fn unsigned(&mut self, number: u64, bits: u8) -> Result;
    /// Takes the digits of a 128-bit integer.
    fn digits(&mut self, digits: &str) -> Result;
    /// Takes an `f32`.
    fn f32(&mut self, number: f32) -> Result;
    /// Takes an `f64`.
    fn f64(&mut self, number: f64) -> Result;
    /// Takes a string.
    fn text(&mut self, text: &str, level: Level) -> Result;
    /// Takes a list, map or struct.
    fn json(&mut self, json: &str, level: Level) -> Result;
    /// Takes bytes, or gives `false` to get them as a list.
    fn bytes(&mut self, bytes: &[u8]) -> Result<bool>;
}

/// Passes the cells of `record` to `out`, and returns their number.
#[inline]
pub fn write_row<T: Serialize + ?Sized>(
    record: &T,
    out: impl CellWriter,
    names: &mut Names,
) -> Result<usize> {
    let mut row = Row { out, level: Level::Record, cells: 0, names };
    row.value(record, Level::Record).map_err(Stop::into_error)?;
    if !std::mem::replace(&mut row.names.is_known, true) {
        row.names.list.resize(row.cells, String::new());
    }
    Ok(row.cells)
}

/// What the value at hand is to its row.
#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    /// The whole of it.
    Record,
    /// A member of a tuple, which may spread over several cells.
    TupleMember,
    /// One cell.
    Cell,
    /// A cell that could also have been `None`.
    Optional,
}

struct Row<'a, W> {
    out: W,
    level: Level,
    cells: usize,
    names: &'a mut Names,
}

#[derive(Debug)]
enum Stop {
    /// The value is a list or the like in the place of one cell. Nothing of it has been written.
    NeedsJson,
    Failed(Error),
}

type Done = Result<(), Stop>;

impl<W: CellWriter> Row<'_, W> {
    #[inline]
    fn value<T: Serialize + ?Sized>(&mut self, value: &T, level: Level) -> Done {
        self.level = level;
        match value.serialize(&mut *self) {
            Err(Stop::NeedsJson) => self.json(value),
            done => done,
        }
    }

    #[inline(never)]
    fn json<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        let mut text = Vec::new();
        json::encode(value, &mut text).map_err(Stop::Failed)?;
        let level = self.level;
        self.cell(|out| out.json(&String::from_utf8_lossy(&text), level))
    }

    #[inline]
    fn cell(&mut self, write: impl FnOnce(&mut W) -> Result) -> Done {
        self.cells += 1;
        write(&mut self.out).map_err(Stop::Failed)
    }

    #[inline]
    fn text(&mut self, text: &str) -> Done {
        let level = self.level;
        self.cell(|out| out.text(text, level))
    }

    #[inline]
    fn name_next_cell(&mut self, name: &str) -> Done {
        let Names { list, is_known, must_agree } = self.names;
        if !*is_known {
            list.resize(self.cells, String::new());
            list.push(name.to_owned());
        } else if *must_agree && list.get(self.cells).is_none_or(|first| first != name) {
            return Err(ser::Error::custom(format_args!(
                "an earlier record has no `{name}` in this column; rows need the same fields in the same \
                 order, so use a struct or a `BTreeMap`, or write .jsonl"
            )));
        }
        Ok(())
    }

    #[inline]
    fn spread(&mut self, allowed: bool) -> Result<&mut Self, Stop> {
        if allowed { Ok(self) } else { Err(Stop::NeedsJson) }
    }
}

macro_rules! numbers {
    (|$out:ident, $number:ident| $write:expr; $($method:ident($type:ty))*) => {$(
        #[inline]
        fn $method(self, $number: $type) -> Done {
            self.cell(|$out| $write)
        }
    )*};
}

macro_rules! spread {
    ($levels:pat => $($method:ident($($argument:ty),*))*) => {$(
        #[inline]
        fn $method(self, $(_: $argument),*) -> Result<Self, Stop> {
            self.spread(matches!(self.level, $levels))
        }
    )*};
}

impl<W: CellWriter> ser::Serializer for &mut Row<'_, W> {
    type Ok = ();
    type Error = Stop;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeTupleVariant = Impossible<(), Stop>;
    type SerializeStructVariant = Impossible<(), Stop>;

    numbers! { |out, number| out.signed(number.into(), 8 * size_of_val(&number) as u8);
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32)
    }
    numbers!(|out, number| out.signed(number, 64); serialize_i64(i64));
    numbers! { |out, number| out.unsigned(number.into(), 8 * size_of_val(&number) as u8);
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32)
    }
    numbers!(|out, number| out.unsigned(number, 64); serialize_u64(u64));
    numbers!(|out, number| out.digits(itoa::Buffer::new().format(number)); serialize_i128(i128) serialize_u128(u128));
    numbers!(|out, number| out.f32(number); serialize_f32(f32));
    numbers!(|out, number| out.f64(number); serialize_f64(f64));
    spread!(Level::Record => serialize_seq(Option<usize>) serialize_map(Option<usize>));
    spread! { Level::Record | Level::TupleMember =>
        serialize_tuple(usize) serialize_tuple_struct(&str, usize) serialize_struct(&str, usize)
    }

    fn serialize_bool(self, flag: bool) -> Done {
        self.cell(|out| out.bool(flag))
    }

    fn serialize_char(self, letter: char) -> Done {
        self.text(letter.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Done {
        self.text(text)
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Done {
        if self.out.bytes(bytes).map_err(Stop::Failed)? {
            self.cell(|_| Ok(()))
        } else {
            Err(Stop::NeedsJson)
        }
    }

    fn serialize_none(self) -> Done {
        self.cell(W::null)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        self.value(value, Level::Optional)
    }

    /// Hadoop's `NullWritable`: beside a key it makes no column.
    #[inline]
    fn serialize_unit(self) -> Done {
        if matches!(self.level, Level::Record | Level::TupleMember) { Ok(()) } else { self.serialize_none() }
    }

    fn serialize_unit_struct(self, _: &str) -> Done {
        self.serialize_none()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Done {
        self.text(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Done {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, _: &str, _: &T) -> Done {
        Err(Stop::NeedsJson)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Impossible<(), Stop>, Stop> {
        Err(Stop::NeedsJson)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Impossible<(), Stop>, Stop> {
        Err(Stop::NeedsJson)
    }
}

macro_rules! members {
    ($($trait:ident $method:ident $level:ident;)*) => {$(
        impl<W: CellWriter> ser::$trait for &mut Row<'_, W> {
            type Ok = ();
            type Error = Stop;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
                self.value(value, Level::$level)
            }

            #[inline]
            fn end(self) -> Done {
                Ok(())
            }
        }
    )*};
}

members! {
    SerializeSeq serialize_element Cell;
    SerializeTuple serialize_element TupleMember;
    SerializeTupleStruct serialize_field TupleMember;
}

impl<W: CellWriter> ser::SerializeStruct for &mut Row<'_, W> {
    type Ok = ();
    type Error = Stop;

    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Done {
        self.name_next_cell(name)?;
        self.value(value, Level::Cell)
    }

    /// The column stays, or those after it would shift.
    fn skip_field(&mut self, name: &'static str) -> Done {
        self.serialize_field(name, &None::<()>)
    }

    #[inline]
    fn end(self) -> Done {
        Ok(())
    }
}

impl<W: CellWriter> ser::SerializeMap for &mut Row<'_, W> {
    type Ok = ();
    type Error = Stop;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Done {
        let key = serde_json::to_value(key).map_err(ser::Error::custom)?;
        let name = key.as_str().map_or_else(|| key.to_string(), str::to_owned);
        self.names.must_agree = true;
        self.name_next_cell(&name)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        self.value(value, Level::Cell)
    }

    fn end(self) -> Done {
        Ok(())
    }
}

impl Stop {
    #[cold]
    fn into_error(self) -> Error {
        match self {
            Self::Failed(error) => error,
            Self::NeedsJson => Error::record(self),
        }
    }
}

impl ser::Error for Stop {
    fn custom<T: Display>(message: T) -> Self {
        Self::Failed(Error::record(message))
    }
}

impl std::error::Error for Stop {}

impl Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(error) => error.fmt(f),
            Self::NeedsJson => f.write_str("the value does not fit in a cell"),
        }
    }
}
