//! A serde value as a row; the mirror of `de.rs`.

use std::fmt::{self, Display};

use quern_core::{Error, Result, excerpt};
use serde::ser::{self, Impossible, Serialize};

use super::{Dialect, TEXT_NULL};
use crate::json;

/// The names of the fields, as the first row has them.
#[derive(Default)]
pub struct Names {
    /// Empty for a member of a tuple.
    pub list: Vec<String>,
    pub is_known: bool,
    /// Under a header, and for a map, whose order may vary.
    pub must_agree: bool,
}

/// Appends `record`, and returns its number of cells.
#[inline]
pub fn write_row<T: Serialize + ?Sized>(
    record: &T,
    out: &mut Vec<u8>,
    dialect: Dialect,
    names: &mut Names,
) -> Result<usize> {
    let mut row = Row { out, dialect, level: Level::Record, cells: 0, names };
    row.value(record, Level::Record).map_err(Stop::into_error)?;
    if !std::mem::replace(&mut row.names.is_known, true) {
        row.names.list.resize(row.cells, String::new());
    }
    Ok(row.cells)
}

/// What the value at hand is to its row.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Record,
    TupleMember,
    Cell,
    /// A cell that could also have been `None`.
    Optional,
}

struct Row<'a> {
    out: &'a mut Vec<u8>,
    dialect: Dialect,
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

impl Row<'_> {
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
        self.text(&String::from_utf8_lossy(&text))
    }

    #[inline]
    fn bare(&mut self, text: &str) -> Done {
        if self.cells > 0 {
            self.out.push(self.dialect.delimiter);
        }
        self.cells += 1;
        self.out.extend_from_slice(text.as_bytes());
        Ok(())
    }

    #[inline]
    fn text(&mut self, text: &str) -> Done {
        let Dialect { delimiter, has_quotes, .. } = self.dialect;
        let (special, is_ambiguous) = match self.level {
            _ if has_quotes => ([delimiter, b'"'], text.is_empty() || text.starts_with(' ')),
            // A line has no columns, so it may hold the delimiter.
            Level::Record => ([b'\n'; 2], false),
            level => ([delimiter; 2], level == Level::Optional && text == TEXT_NULL),
        };
        if is_ambiguous || quern_core::scan::contains(text.as_bytes(), [b'\n', b'\r', special[0], special[1]])
        {
            return self.quoted(text);
        }
        self.bare(text)
    }

    fn quoted(&mut self, text: &str) -> Done {
        if !self.dialect.has_quotes {
            return Err(Stop::Failed(Error::record(format!(
                "plain text cannot hold {} as one field; write a .csv, .tsv or .jsonl file, or add `?format=tsv`",
                excerpt(&text)
            ))));
        }
        self.bare("\"")?;
        for piece in text.split_inclusive('"') {
            self.out.extend_from_slice(piece.as_bytes());
            self.out.extend(piece.ends_with('"').then_some(b'"'));
        }
        self.out.push(b'"');
        Ok(())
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
    ($buffer:ty: $($method:ident($type:ty))*) => {$(
        #[inline]
        fn $method(self, number: $type) -> Done {
            self.bare(<$buffer>::new().format(number))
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

impl ser::Serializer for &mut Row<'_> {
    type Ok = ();
    type Error = Stop;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeTupleVariant = Impossible<(), Stop>;
    type SerializeStructVariant = Impossible<(), Stop>;

    numbers!(itoa::Buffer: serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64));
    numbers!(itoa::Buffer: serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64));
    numbers!(itoa::Buffer: serialize_i128(i128) serialize_u128(u128));
    numbers!(zmij::Buffer: serialize_f32(f32) serialize_f64(f64));
    spread!(Level::Record => serialize_seq(Option<usize>) serialize_map(Option<usize>));
    spread! { Level::Record | Level::TupleMember =>
        serialize_tuple(usize) serialize_tuple_struct(&str, usize) serialize_struct(&str, usize)
    }

    fn serialize_bool(self, flag: bool) -> Done {
        self.bare(if flag { "true" } else { "false" })
    }

    fn serialize_char(self, letter: char) -> Done {
        self.text(letter.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Done {
        self.text(text)
    }

    fn serialize_bytes(self, _: &[u8]) -> Done {
        Err(Stop::NeedsJson)
    }

    fn serialize_none(self) -> Done {
        self.bare(if self.dialect.has_quotes { "" } else { TEXT_NULL })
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
        impl ser::$trait for &mut Row<'_> {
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

impl ser::SerializeStruct for &mut Row<'_> {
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

impl ser::SerializeMap for &mut Row<'_> {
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
