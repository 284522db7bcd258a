//! Values, which cross the shuffle as [postcard].

mod inspect;

use std::any::type_name;

pub use inspect::{Findings, inspect};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// A type that can be a value in the shuffle: any serde type that owns its data.
pub trait Value: Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<V: Serialize + DeserializeOwned + Send + Sync + 'static> Value for V {}

/// Appends `value` to `out`.
#[inline]
pub fn encode<V: Serialize>(value: &V, out: &mut Vec<u8>) -> Result {
    // Postcard names no fields, so the field after a skipped one would be read in its place.
    if let Some(field) = inspect(value).skipped_field {
        return Err(unsupported::<V>(&format!("its field `{field}` has `skip_serializing_if`")));
    }
    postcard::serialize_with_flavor(value, Append(out)).map_err(|error| explain::<V>(&error))
}

/// `value` as bytes of its own.
pub fn to_bytes<V: Serialize>(value: &V) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    encode(value, &mut bytes).map(|()| bytes)
}

/// Decodes a value that fills `bytes`.
#[inline]
pub fn decode<V: DeserializeOwned>(bytes: &[u8]) -> Result<V> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) => Ok(value),
        Ok(_) => Err(unsupported::<V>("it writes more than it reads back")),
        Err(error) => Err(explain::<V>(&error)),
    }
}

/// An upper estimate of the memory that `value` owns outside itself.
#[inline]
pub fn heap_bytes<V: Serialize>(value: &V) -> usize {
    if std::mem::needs_drop::<V>() { inspect(value).bytes } else { 0 }
}

#[cold]
fn explain<V>(error: &postcard::Error) -> Error {
    unsupported::<V>(&match error {
        postcard::Error::SerializeSeqLengthUnknown => {
            "it has `flatten`, or a list of unknown length".to_owned()
        }
        postcard::Error::WontImplement => {
            "it needs a self-describing format, as `untagged`, `tag` and `serde_json::Value` do".to_owned()
        }
        other => format!("it does not read back as it was written ({other})"),
    })
}

/// Decodes what [`encode`] wrote at the start of `bytes`, and moves past it.
#[inline]
pub fn take<'a, V: serde::Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<V> {
    let (value, rest) =
        postcard::take_from_bytes(bytes).map_err(|error| Error::io("read", "a temporary file", error))?;
    *bytes = rest;
    Ok(value)
}

#[cold]
fn unsupported<V>(reason: &str) -> Error {
    Error::new(format!(
        "`{}` cannot be a value in the shuffle: {reason}. Emit a plain struct or tuple in its place",
        type_name::<V>()
    ))
}

struct Append<'a>(&'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Append<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        // Most numbers are one byte, which is not worth a call to copy.
        match bytes {
            [byte] => self.0.push(*byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde::Deserialize;

    use super::*;

    fn round_trip<V: Value>(value: &V) -> Result<V> {
        decode(&to_bytes(value)?)
    }

    #[derive(Serialize, Deserialize, Debug, PartialEq)]
    enum Shape {
        Dot,
        Line(i64, Option<String>),
        Box { sides: BTreeMap<u8, Vec<f64>> },
    }

    #[test]
    fn values_come_back_unchanged() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..1000 {
            let shape = match rng.u8(..3) {
                0 => Shape::Dot,
                1 => Shape::Line(rng.i64(..), rng.bool().then(|| rng.char(..).to_string())),
                _ => Shape::Box { sides: [(rng.u8(..), vec![rng.f64(); rng.usize(..200)])].into() },
            };
            assert_eq!(round_trip(&shape).unwrap(), shape);
        }
    }

    #[test]
    fn types_that_postcard_cannot_carry_fail_with_the_reason() {
        #[derive(Serialize, Deserialize, Debug)]
        struct Skips {
            #[serde(skip_serializing_if = "Option::is_none")]
            note: Option<u8>,
            list: Vec<u8>,
        }
        #[derive(Serialize, Deserialize, Debug)]
        struct Flat {
            #[serde(flatten)]
            rest: BTreeMap<String, u8>,
        }
        #[derive(Serialize, Deserialize, Debug)]
        #[serde(untagged)]
        enum Untagged {
            Number(u8),
        }
        // Without the check this would come back as `note: Some(0)` and an empty list.
        let skips = round_trip(&vec![Skips { note: None, list: vec![0] }]).unwrap_err();
        assert!(skips.to_string().contains("`note` has `skip_serializing_if`"), "{skips}");
        assert!(round_trip(&Flat { rest: BTreeMap::new() }).unwrap_err().to_string().contains("`flatten`"));
        assert!(round_trip(&Untagged::Number(1)).unwrap_err().to_string().contains("`untagged`"));
    }

    #[test]
    fn the_heap_estimate_covers_what_a_value_owns() {
        assert_eq!(heap_bytes(&(1u64, 2.0)), 0);
        let words = vec!["x".repeat(100); 1000];
        assert!((124_000..400_000).contains(&heap_bytes(&words)));
    }
}
