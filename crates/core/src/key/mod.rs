//! Keys, and their encoding as bytes that sort as the keys do.
//!
//! The engine only ever compares bytes. Numbers are big-endian with the sign made to sort. Strings
//! in the last position are their own bytes; elsewhere they end in 0, with 0 and 1 escaped.

mod impls;

use std::fmt::Debug;

use crate::{Error, Result};

/// A type that records can be grouped and sorted by.
///
/// Strings, lists of them, bytes, numbers, `bool`, `char`, `()`, tuples, `Option` and `Reverse` are keys.
/// `#[derive(Key)]` makes a struct or enum one, ordered as `#[derive(Ord)]` would order it.
pub trait Key: AsKey<Key = Self> + Debug + Sized + Send + Sync + 'static {
    /// Reads what [`AsKey::encode`] wrote.
    fn decode(input: &mut KeyReader<'_>, position: Position) -> Result<Self>;

    /// As [`Key::decode`], reusing the memory of `self`.
    #[inline]
    fn decode_into(&mut self, input: &mut KeyReader<'_>, position: Position) -> Result {
        Self::decode(input, position).map(|key| *self = key)
    }
}

/// A key or a borrowed form of one: `&str` for `String`, `(&str, u32)` for `(String, u32)`.
#[diagnostic::on_unimplemented(note = "add `#[derive(Key)]` to use a struct or enum as a key")]
pub trait AsKey {
    /// The key that a reducer receives.
    type Key: Key;

    /// Appends bytes that compare as the keys do.
    fn encode(&self, out: &mut Vec<u8>, position: Position);

    /// Passes the encoding in the last position to `take`. A key that has it at hand leaves `scratch` alone.
    #[inline(always)]
    fn with_encoded<R>(&self, scratch: &mut Vec<u8>, take: impl FnOnce(&[u8]) -> R) -> R {
        scratch.clear();
        self.encode(scratch, Position::Last);
        take(scratch)
    }
}

/// Whether more bytes may follow an encoded key.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Position {
    /// More may follow, so the encoding must mark its own end.
    Inner,
    /// Nothing follows.
    Last,
}

/// The bytes of a key that remain to be decoded.
pub struct KeyReader<'a> {
    rest: &'a [u8],
    /// All ones inside a `Reverse`, whose bytes are inverted.
    invert: u8,
}

impl KeyReader<'_> {
    /// The next `N` bytes.
    #[inline]
    pub fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(Self::damaged)?;
        self.rest = rest;
        Ok(bytes.map(|byte| byte ^ self.invert))
    }

    /// The error for bytes that no key encodes to.
    pub fn damaged() -> Error {
        Error::new("a key does not decode as it was encoded; check its `Key` implementation")
    }

    fn take_bytes(&mut self, out: &mut Vec<u8>, position: Position) -> Result {
        if position == Position::Last {
            out.extend_from_slice(std::mem::take(&mut self.rest));
            return Ok(());
        }
        loop {
            match self.take()? {
                [END] => return Ok(()),
                [ESCAPE] => out.push(self.take::<1>()?[0].wrapping_sub(1)),
                [byte] => out.push(byte),
            }
        }
    }
}

const END: u8 = 0;
const ESCAPE: u8 = 1;

#[inline]
fn encode_bytes(bytes: &[u8], out: &mut Vec<u8>, position: Position) {
    let needs_escapes =
        position == Position::Inner && bytes.iter().fold(false, |any, &byte| any | (byte <= ESCAPE));
    if needs_escapes {
        for &byte in bytes {
            match byte {
                END | ESCAPE => out.extend([ESCAPE, byte + 1]),
                _ => out.push(byte),
            }
        }
    } else {
        out.extend_from_slice(bytes);
    }
    if position == Position::Inner {
        out.push(END);
    }
}

/// Decodes a whole key.
#[inline]
pub fn decode<K: Key>(bytes: &[u8]) -> Result<K> {
    whole(bytes, |input| K::decode(input, Position::Last))
}

/// Decodes a whole key into `slot`, reusing the memory of the key that is there.
#[inline]
pub fn decode_reusing<'a, K: Key>(slot: &'a mut Option<K>, bytes: &[u8]) -> Result<&'a K> {
    match slot {
        Some(key) => decode_into(key, bytes).map(|()| &*key),
        None => Ok(slot.insert(decode(bytes)?)),
    }
}

/// Decodes a whole key over `key`.
#[inline]
pub fn decode_into<K: Key>(key: &mut K, bytes: &[u8]) -> Result {
    whole(bytes, |input| key.decode_into(input, Position::Last))
}

/// An encoded key as a message names it.
#[cold]
pub fn describe<K: Key>(bytes: &[u8]) -> String {
    decode::<K>(bytes).map_or_else(|_| "a key".to_owned(), |key| name(&key))
}

/// A key as a message names it.
#[cold]
pub fn name(key: &dyn Debug) -> String {
    format!("key {}", crate::excerpt(key))
}

#[inline]
fn whole<T>(bytes: &[u8], read: impl FnOnce(&mut KeyReader<'_>) -> Result<T>) -> Result<T> {
    let mut input = KeyReader { rest: bytes, invert: 0 };
    let key = read(&mut input)?;
    if input.rest.is_empty() { Ok(key) } else { Err(KeyReader::damaged()) }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use fastrand::Rng;

    use super::*;

    fn encoded(key: impl AsKey) -> Vec<u8> {
        let mut out = Vec::new();
        key.encode(&mut out, Position::Last);
        out
    }

    fn check<K: Key + PartialOrd>(make: impl Fn(&mut Rng) -> K) {
        let mut rng = Rng::with_seed(3);
        let mut slot = None;
        for _ in 0..3000 {
            let (a, b) = (make(&mut rng), make(&mut rng));
            assert_eq!(Some(encoded(&a).cmp(&encoded(&b))), a.partial_cmp(&b), "{a:?} and {b:?}");
            assert_eq!(decode::<K>(&encoded(&a)).unwrap(), a);
            assert_eq!(a.with_encoded(&mut vec![9], <[u8]>::to_vec), encoded(&a));
            assert_eq!(decode_reusing::<K>(&mut slot, &encoded(&b)).unwrap(), &b);

            let noise = bytes(&mut rng);
            if let Ok(key) = decode::<K>(&noise) {
                assert!(encoded(key).len() <= noise.len());
            }
        }
    }

    fn text(rng: &mut Rng) -> String {
        (0..rng.usize(..4)).map(|_| rng.choice(['\0', '\u{1}', '\u{2}', 'a', 'é', '日']).unwrap()).collect()
    }

    fn bytes(rng: &mut Rng) -> Vec<u8> {
        (0..rng.usize(..5)).map(|_| rng.choice([0, 1, 2, 254, 255]).unwrap()).collect()
    }

    #[test]
    fn bytes_sort_as_keys_do_and_decode_to_them() {
        check(text);
        check(bytes);
        check(|rng| (Vec::from_iter((0..rng.usize(..3)).map(|_| text(rng))), rng.bool()));
        check(|rng| (rng.i8(..), rng.u16(..)));
        check(|rng| rng.i64(..) >> rng.u32(..64));
        check(|rng| (rng.bool(), rng.i128(..)));
        check(|rng| (rng.char(..), [rng.u8(..2), rng.u8(..)]));
        check(|rng| (text(rng), bytes(rng), rng.i32(-2..2)));
        check(|rng| Reverse(text(rng)));
        check(|rng| (Reverse((bytes(rng), Reverse(text(rng)))), rng.bool().then(|| text(rng))));
        check(|rng| (rng.bool().then(|| Reverse(rng.usize(..3))), ()));
        check(|rng| rng.choice([f64::NEG_INFINITY, -1.5, -0.0, 0.0, 1e-300, 2.0, f64::INFINITY]).unwrap());
        check(|rng| rng.f32() - 0.5);
    }

    #[test]
    fn every_nan_is_one_key_that_sorts_last() {
        assert_eq!(encoded(f64::NAN), encoded(-f64::NAN));
        assert!(encoded(f64::NAN) > encoded(f64::INFINITY));
    }

    #[test]
    fn borrowed_forms_encode_as_owned_ones() {
        assert_eq!(encoded(("a", Some(&b"b"[..]))), encoded(("a".to_owned(), Some(b"b".to_vec()))));
    }
}
