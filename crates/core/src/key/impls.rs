//! The standard library's types as keys.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::{AsKey, Key, KeyReader, Position, encode_bytes};
use crate::Result;

impl<A: AsKey + ?Sized> AsKey for &A {
    type Key = A::Key;

    #[inline]
    fn encode(&self, out: &mut Vec<u8>, position: Position) {
        A::encode(self, out, position);
    }

    #[inline(always)]
    fn with_encoded<R>(&self, scratch: &mut Vec<u8>, take: impl FnOnce(&[u8]) -> R) -> R {
        A::with_encoded(self, scratch, take)
    }
}

macro_rules! byte_strings {
    ($($form:ty => $key:ty, $bytes:expr;)*) => {$(
        impl AsKey for $form {
            type Key = $key;

            #[inline]
            fn encode(&self, out: &mut Vec<u8>, position: Position) {
                encode_bytes($bytes(self), out, position);
            }

            #[inline(always)]
            fn with_encoded<R>(&self, _: &mut Vec<u8>, take: impl FnOnce(&[u8]) -> R) -> R {
                take($bytes(self))
            }
        }
    )*};
}

byte_strings! {
    str => String, str::as_bytes;
    String => String, str::as_bytes;
    Cow<'_, str> => String, str::as_bytes;
    [u8] => Vec<u8>, std::convert::identity::<&[u8]>;
    Vec<u8> => Vec<u8>, Vec::as_slice;
}

impl Key for Vec<u8> {
    fn decode(input: &mut KeyReader<'_>, position: Position) -> Result<Self> {
        let mut bytes = Self::new();
        input.take_bytes(&mut bytes, position).map(|()| bytes)
    }

    fn decode_into(&mut self, input: &mut KeyReader<'_>, position: Position) -> Result {
        self.clear();
        input.take_bytes(self, position)
    }
}

impl Key for String {
    fn decode(input: &mut KeyReader<'_>, position: Position) -> Result<Self> {
        let mut text = Self::new();
        text.decode_into(input, position).map(|()| text)
    }

    #[inline]
    fn decode_into(&mut self, input: &mut KeyReader<'_>, position: Position) -> Result {
        if position == Position::Last {
            let text = str::from_utf8(std::mem::take(&mut input.rest)).map_err(|_| KeyReader::damaged())?;
            self.clear();
            self.push_str(text);
        } else {
            let mut bytes = std::mem::take(self).into_bytes();
            bytes.decode_into(input, position)?;
            *self = Self::from_utf8(bytes).map_err(|_| KeyReader::damaged())?;
        }
        Ok(())
    }
}

macro_rules! string_lists {
    ($($form:ty),*) => {$(
        impl AsKey for $form {
            type Key = Vec<String>;

            #[inline]
            fn encode(&self, out: &mut Vec<u8>, _: Position) {
                self.iter().for_each(|text| Some(text).encode(out, Position::Inner));
                None::<&str>.encode(out, Position::Inner);
            }
        }
    )*};
}

string_lists!(Vec<String>, [String], Vec<&str>, [&str]);

impl Key for Vec<String> {
    fn decode(input: &mut KeyReader<'_>, _: Position) -> Result<Self> {
        std::iter::from_fn(|| Option::decode(input, Position::Inner).transpose()).collect()
    }
}

/// A key of fixed size, from a function to its bytes and one back from them.
macro_rules! fixed_size {
    ($type:ty, $to_bytes:expr, $from_bytes:expr) => {
        impl AsKey for $type {
            type Key = Self;

            #[inline]
            fn encode(&self, out: &mut Vec<u8>, _: Position) {
                out.extend_from_slice(&$to_bytes(*self));
            }

            #[inline(always)]
            fn with_encoded<R>(&self, _: &mut Vec<u8>, take: impl FnOnce(&[u8]) -> R) -> R {
                take(&$to_bytes(*self))
            }
        }

        impl Key for $type {
            #[inline]
            fn decode(input: &mut KeyReader<'_>, _: Position) -> Result<Self> {
                $from_bytes(input.take()?).ok_or_else(KeyReader::damaged)
            }
        }
    };
}

// XOR with the minimum flips the sign bit of a signed type, and leaves an unsigned one alone.
macro_rules! integers {
    ($($type:ty as $stored:ty),*) => {$(
        fixed_size!(
            $type,
            |n: Self| (n as $stored ^ <$stored>::MIN).to_be_bytes(),
            |bytes| Self::try_from(<$stored>::from_be_bytes(bytes) ^ <$stored>::MIN).ok()
        );
    )*};
}

integers!(u8 as u8, u16 as u16, u32 as u32, u64 as u64, u128 as u128, usize as u64);
integers!(i8 as i8, i16 as i16, i32 as i32, i64 as i64, i128 as i128, isize as i64);

// Both zeros are one key, and so are all NaNs. Negative numbers are inverted, so that they descend.
macro_rules! floats {
    ($($type:ty as $bits:ty),*) => {$(
        fixed_size!(
            $type,
            |x: Self| {
                let x = if x.is_nan() { Self::NAN.abs() } else { x + 0.0 };
                (if x < 0.0 { !x.to_bits() } else { (-x).to_bits() }).to_be_bytes()
            },
            |bytes| {
                let x = Self::from_bits(<$bits>::from_be_bytes(bytes));
                Some(if x.is_sign_negative() { -x } else { Self::from_bits(!x.to_bits()) })
            }
        );
    )*};
}

floats!(f32 as u32, f64 as u64);
fixed_size!(bool, |flag| [u8::from(flag)], |[byte]: [u8; 1]| (byte < 2).then_some(byte == 1));
fixed_size!(char, |letter| u32::from(letter).to_be_bytes(), |bytes| Self::from_u32(u32::from_be_bytes(
    bytes
)));
fixed_size!((), |()| [], |[]: [u8; 0]| Some(()));

impl<const N: usize> AsKey for [u8; N] {
    type Key = Self;

    #[inline]
    fn encode(&self, out: &mut Vec<u8>, _: Position) {
        out.extend_from_slice(self);
    }
}

impl<const N: usize> Key for [u8; N] {
    fn decode(input: &mut KeyReader<'_>, _: Position) -> Result<Self> {
        input.take()
    }
}

impl<A: AsKey> AsKey for Option<A> {
    type Key = Option<A::Key>;

    #[inline]
    fn encode(&self, out: &mut Vec<u8>, position: Position) {
        self.is_some().encode(out, Position::Inner);
        if let Some(key) = self {
            key.encode(out, position);
        }
    }
}

impl<K: Key> Key for Option<K> {
    fn decode(input: &mut KeyReader<'_>, position: Position) -> Result<Self> {
        bool::decode(input, Position::Inner)?.then(|| K::decode(input, position)).transpose()
    }
}

impl<A: AsKey> AsKey for Reverse<A> {
    type Key = Reverse<A::Key>;

    #[inline]
    fn encode(&self, out: &mut Vec<u8>, _: Position) {
        let start = out.len();
        // With its end marked, so that "ab" comes before "a".
        self.0.encode(out, Position::Inner);
        out[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
}

impl<K: Key> Key for Reverse<K> {
    fn decode(input: &mut KeyReader<'_>, _: Position) -> Result<Self> {
        input.invert = !input.invert;
        let key = K::decode(input, Position::Inner);
        input.invert = !input.invert;
        key.map(Reverse)
    }
}

macro_rules! tuples {
    ($(($($inner:ident $at:tt)*; $last:ident $last_at:tt))*) => {$(
        impl<$($inner: AsKey,)* $last: AsKey> AsKey for ($($inner,)* $last,) {
            type Key = ($($inner::Key,)* $last::Key,);

            #[inline]
            fn encode(&self, out: &mut Vec<u8>, position: Position) {
                $(self.$at.encode(out, Position::Inner);)*
                self.$last_at.encode(out, position);
            }
        }

        impl<$($inner: Key,)* $last: Key> Key for ($($inner,)* $last,) {
            fn decode(input: &mut KeyReader<'_>, position: Position) -> Result<Self> {
                Ok(($($inner::decode(input, Position::Inner)?,)* $last::decode(input, position)?,))
            }

            fn decode_into(&mut self, input: &mut KeyReader<'_>, position: Position) -> Result {
                $(self.$at.decode_into(input, Position::Inner)?;)*
                self.$last_at.decode_into(input, position)
            }
        }
    )*};
}

tuples! {
    (; A 0)
    (A 0; B 1)
    (A 0 B 1; C 2)
    (A 0 B 1 C 2; D 3)
    (A 0 B 1 C 2 D 3; E 4)
    (A 0 B 1 C 2 D 3 E 4; F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5; G 6)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6; H 7)
}
