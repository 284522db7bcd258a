//! Walks a value through serde without writing it. For most types the walk compiles to a few additions.

use std::fmt::{Display, Error};

use serde::ser::{self, Serialize};

/// What a walk over a value found.
#[derive(Default)]
pub struct Findings {
    /// An upper estimate of the memory that the value takes.
    pub bytes: usize,
    /// A field that `skip_serializing_if` left out.
    pub skipped_field: Option<&'static str>,
    /// A NaN or an infinity.
    pub non_finite: Option<f64>,
}

/// Walks `value`.
#[inline]
pub fn inspect<V: Serialize + ?Sized>(value: &V) -> Findings {
    let mut findings = Findings::default();
    // A value that cannot serialize says why when it is really written.
    let _ = value.serialize(&mut findings);
    findings
}

/// The allocator's header and rounding.
const ALLOCATION_OVERHEAD: usize = 24;
/// A growing collection may have twice the room that it uses.
const GROWTH: usize = 2;

type Done = Result<(), Error>;

impl Findings {
    #[inline]
    fn add(&mut self, bytes: usize) -> Done {
        self.bytes += bytes;
        Ok(())
    }

    #[inline]
    fn add_element<T: Serialize + ?Sized>(&mut self, element: &T) -> Done {
        // Collections pass a reference, which hides the element's own size; it is often a `String`.
        self.bytes += GROWTH * size_of::<usize>();
        let before = self.bytes;
        element.serialize(&mut *self)?;
        self.add((self.bytes - before).min(size_of::<String>() * GROWTH))
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty))*) => {$(
        #[inline]
        fn $method(self, _: $type) -> Done {
            self.add(size_of::<$type>())
        }
    )*};
}

macro_rules! compounds {
    ($($method:ident($($argument:ty),*) $bytes:expr;)*) => {$(
        #[inline]
        fn $method(self, $(_: $argument),*) -> Result<Self, Error> {
            self.bytes += $bytes;
            Ok(self)
        }
    )*};
}

impl ser::Serializer for &mut Findings {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    scalars! {
        serialize_bool(bool) serialize_char(char)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
    }

    compounds! {
        serialize_seq(Option<usize>) 4 * ALLOCATION_OVERHEAD;
        // A B-tree allocates room for eleven entries at once.
        serialize_map(Option<usize>) 16 * ALLOCATION_OVERHEAD;
        serialize_tuple(usize) 0;
        serialize_tuple_struct(&'static str, usize) 0;
        serialize_tuple_variant(&'static str, u32, &'static str, usize) 8;
        serialize_struct(&'static str, usize) 0;
        serialize_struct_variant(&'static str, u32, &'static str, usize) 8;
    }

    #[inline]
    fn serialize_f32(self, x: f32) -> Done {
        self.serialize_f64(x.into())
    }

    #[inline]
    fn serialize_f64(self, x: f64) -> Done {
        if !x.is_finite() {
            self.non_finite = Some(x);
        }
        self.add(size_of::<f64>())
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Done {
        self.serialize_bytes(text.as_bytes())
    }

    #[inline]
    fn serialize_bytes(self, bytes: &[u8]) -> Done {
        self.add(ALLOCATION_OVERHEAD + GROWTH * bytes.len())
    }

    /// Dates and the like are not worth formatting to be measured.
    fn collect_str<T: Display + ?Sized>(self, _: &T) -> Done {
        self.add(4 * ALLOCATION_OVERHEAD)
    }

    #[inline]
    fn serialize_none(self) -> Done {
        self.add(size_of::<usize>())
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        value.serialize(self)
    }

    #[inline]
    fn serialize_unit(self) -> Done {
        Ok(())
    }

    #[inline]
    fn serialize_unit_struct(self, _: &'static str) -> Done {
        Ok(())
    }

    #[inline]
    fn serialize_unit_variant(self, _: &'static str, _: u32, _: &'static str) -> Done {
        self.add(1)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Done {
        value.serialize(self)
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        value: &T,
    ) -> Done {
        value.serialize(self)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! members {
    ($($trait:ident { $($item:tt)* })*) => {$(
        impl ser::$trait for &mut Findings {
            type Ok = ();
            type Error = Error;

            $($item)*

            #[inline]
            fn end(self) -> Done {
                Ok(())
            }
        }
    )*};
}

macro_rules! element {
    ($method:ident) => {
        #[inline]
        fn $method<T: Serialize + ?Sized>(&mut self, element: &T) -> Done {
            self.add_element(element)
        }
    };
}

macro_rules! field {
    ($method:ident $(, $name:ty)?) => {
        #[inline]
        fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? field: &T) -> Done {
            field.serialize(&mut **self)
        }
    };
}

macro_rules! named_field {
    () => {
        field!(serialize_field, &'static str);

        fn skip_field(&mut self, name: &'static str) -> Done {
            self.skipped_field = Some(name);
            Ok(())
        }
    };
}

members! {
    SerializeSeq { element!(serialize_element); }
    SerializeMap { element!(serialize_key); element!(serialize_value); }
    SerializeTuple { field!(serialize_element); }
    SerializeTupleStruct { field!(serialize_field); }
    SerializeTupleVariant { field!(serialize_field); }
    SerializeStruct { named_field!(); }
    SerializeStructVariant { named_field!(); }
}
