//! A serde value as a key and a value. Its Rust types choose their classes.

use std::fmt::Display;

use serde::de::value::Error as Refusal;
use serde::ser::{self, Error, Impossible, Serialize};

use super::SIDES;
use super::cursor::put_sized;
use super::writable::Writable;

/// The keys or the values that have been written.
#[derive(Default)]
pub struct Column {
    pub bytes: Vec<u8>,
    /// Unknown until the first record.
    pub class: Option<Writable>,
    /// Whether the class is that of a file which is added to. Integers then convert to it.
    pub is_inherited: bool,
}

/// Appends the key and the value of `record` to their columns.
#[inline]
pub fn write_pair<T: Serialize + ?Sized>(record: &T, columns: &mut [Column; 2]) -> Done {
    record.serialize(&mut Pair { columns, level: Level::Record, side: 0, list_start: 0 })
}

/// What the value at hand is to its record.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Record,
    Side,
    ListItem,
}

struct Pair<'a> {
    columns: &'a mut [Column; 2],
    level: Level,
    /// The side that is written next.
    side: usize,
    list_start: usize,
}

type Done = Result<(), Refusal>;

impl Pair<'_> {
    /// Starts the next side, with a value whose own class is `class`. Returns the class to write.
    #[inline(always)]
    fn start(&mut self, class: Writable) -> Result<(Writable, &mut Vec<u8>), Refusal> {
        match self.level {
            Level::Record => self.pass_over_key()?,
            Level::Side => {}
            Level::ListItem => return Err(no_class("a list of anything but `u8`")),
        }
        self.claim(class)
    }

    /// A record that is one value goes under a null key.
    #[inline]
    fn pass_over_key(&mut self) -> Done {
        self.level = Level::Side;
        self.claim(Writable::Null).map(drop)
    }

    #[inline(always)]
    fn claim(&mut self, class: Writable) -> Result<(Writable, &mut Vec<u8>), Refusal> {
        let side = self.side;
        let column = self.columns.get_mut(side).ok_or_else(not_a_pair)?;
        self.side += 1;
        let fixed = *column.class.get_or_insert(class);
        if fixed == class || column.is_inherited && fixed.is_integer() && class.is_integer() {
            return Ok((fixed, &mut column.bytes));
        }
        Err(other_class(side, class, fixed))
    }

    #[inline(always)]
    fn put(&mut self, class: Writable, bytes: &[u8]) -> Done {
        self.start(class).map(|(_, out)| out.extend_from_slice(bytes))
    }

    #[inline(always)]
    fn integer<N: Copy + Display + TryInto<i64>>(&mut self, class: Writable, number: N) -> Done {
        let (class, out) = self.start(class)?;
        let written = number.try_into().ok().and_then(|number| class.put_integer(number, out));
        written.ok_or_else(|| {
            Refusal::custom(format_args!("{number} does not fit in {class}; write it as text"))
        })
    }

    #[inline]
    fn members(&mut self, len: usize) -> Result<&mut Self, Refusal> {
        match (self.level, len) {
            (Level::Record, 1) => self.pass_over_key()?,
            (Level::Record, 2) => self.level = Level::Side,
            (Level::Record, _) => return Err(not_a_pair()),
            _ => return Err(no_class("a tuple or struct inside a key or value")),
        }
        Ok(self)
    }
}

#[cold]
fn no_class(what: &str) -> Refusal {
    Refusal::custom(format_args!(
        "a SequenceFile has no class for {what}; use text, bytes, numbers, `bool` or `()`, or write .jsonl"
    ))
}

#[cold]
fn not_a_pair() -> Refusal {
    Refusal::custom("a record of a SequenceFile is a pair or one value; emit one of those, or write .jsonl")
}

#[cold]
fn other_class(side: usize, class: Writable, fixed: Writable) -> Refusal {
    let side = SIDES[side];
    Refusal::custom(format_args!(
        "this {side} would be {class}, but the SequenceFile's {side}s are {fixed}; give all the same type"
    ))
}

macro_rules! integers {
    ($($class:ident: $($method:ident($type:ty))*;)*) => {$($(
        #[inline]
        fn $method(self, number: $type) -> Done {
            self.integer(Writable::$class, number)
        }
    )*)*};
}

macro_rules! refuse {
    ($what:literal: $($method:ident($($argument:ty),*))*) => {$(
        fn $method(self, $(_: $argument),*) -> Result<Impossible<(), Refusal>, Refusal> {
            Err(no_class($what))
        }
    )*};
}

impl ser::Serializer for &mut Pair<'_> {
    type Ok = ();
    type Error = Refusal;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeStruct = Self;
    type SerializeMap = Impossible<(), Refusal>;
    type SerializeTupleVariant = Impossible<(), Refusal>;
    type SerializeStructVariant = Impossible<(), Refusal>;

    // Java has no unsigned numbers, so those take the next larger class.
    integers! {
        Byte: serialize_i8(i8);
        Short: serialize_i16(i16);
        Int: serialize_i32(i32) serialize_u16(u16);
        Long: serialize_i64(i64) serialize_u32(u32) serialize_u64(u64) serialize_i128(i128) serialize_u128(u128);
    }
    refuse!("a map": serialize_map(Option<usize>));
    refuse! { "an enum with fields":
        serialize_tuple_variant(&str, u32, &str, usize) serialize_struct_variant(&str, u32, &str, usize)
    }

    #[inline]
    fn serialize_u8(self, byte: u8) -> Done {
        if self.level != Level::ListItem {
            return self.integer(Writable::Short, byte);
        }
        self.columns[self.side - 1].bytes.push(byte);
        Ok(())
    }

    #[inline]
    fn serialize_bool(self, flag: bool) -> Done {
        self.put(Writable::Boolean, &[flag.into()])
    }

    #[inline]
    fn serialize_f32(self, number: f32) -> Done {
        self.put(Writable::Float, &number.to_be_bytes())
    }

    #[inline]
    fn serialize_f64(self, number: f64) -> Done {
        self.put(Writable::Double, &number.to_be_bytes())
    }

    fn serialize_char(self, letter: char) -> Done {
        self.serialize_str(letter.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Done {
        self.start(Writable::Text).map(|(_, out)| put_sized(text.as_bytes(), out))
    }

    #[inline]
    fn serialize_bytes(self, bytes: &[u8]) -> Done {
        let list = self.serialize_seq(None)?;
        list.columns[list.side - 1].bytes.extend_from_slice(bytes);
        ser::SerializeSeq::end(list)
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Refusal> {
        // Room for the length.
        self.put(Writable::Bytes, &[0; 4])?;
        (self.level, self.list_start) = (Level::ListItem, self.columns[self.side - 1].bytes.len());
        Ok(self)
    }

    fn serialize_none(self) -> Done {
        Err(no_class("`None`"))
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        value.serialize(self)
    }

    #[inline]
    fn serialize_unit(self) -> Done {
        self.put(Writable::Null, &[])
    }

    fn serialize_unit_struct(self, _: &str) -> Done {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Done {
        self.serialize_str(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Done {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, _: &str, _: &T) -> Done {
        Err(no_class("an enum with fields"))
    }

    #[inline]
    fn serialize_tuple(self, len: usize) -> Result<Self, Refusal> {
        self.members(len)
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &str, len: usize) -> Result<Self, Refusal> {
        self.members(len)
    }

    #[inline]
    fn serialize_struct(self, _: &str, len: usize) -> Result<Self, Refusal> {
        self.members(len)
    }
}

impl ser::SerializeSeq for &mut Pair<'_> {
    type Ok = ();
    type Error = Refusal;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Done {
        item.serialize(&mut **self)
    }

    /// The encoder refuses a record whose length would not fit here.
    #[inline]
    fn end(self) -> Done {
        let (before, list) = self.columns[self.side - 1].bytes.split_at_mut(self.list_start);
        before[self.list_start - 4..].copy_from_slice(&(list.len() as u32).to_be_bytes());
        self.level = Level::Side;
        Ok(())
    }
}

macro_rules! members {
    ($($trait:ident $method:ident($($name:ty)?) { $($more:item)? })*) => {$(
        impl ser::$trait for &mut Pair<'_> {
            type Ok = ();
            type Error = Refusal;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? member: &T) -> Done {
                member.serialize(&mut **self)
            }

            #[inline]
            fn end(self) -> Done {
                if self.side == SIDES.len() { Ok(()) } else { Err(not_a_pair()) }
            }

            $($more)?
        }
    )*};
}

members! {
    SerializeTuple serialize_element() {}
    SerializeTupleStruct serialize_field() {}
    SerializeStruct serialize_field(&'static str) {
        fn skip_field(&mut self, _: &'static str) -> Done {
            Err(no_class("a field that is skipped"))
        }
    }
}
