//! Java's big-endian integers and Hadoop's variable-length ones, from bytes that may be damaged.

/// Why bytes could not be parsed.
#[derive(Debug, PartialEq)]
pub enum Flaw {
    /// At least this many more are needed.
    Short(usize),
    Damaged(&'static str),
}

/// The bytes that are still to parse.
pub struct Cursor<'a>(pub &'a [u8]);

/// Numbers from here to 127 are their own byte. The bytes below give a sign and a length.
const LEAST_TINY: i8 = -112;
const LEAST_POSITIVE_TAG: i8 = -120;

impl<'a> Cursor<'a> {
    #[inline]
    pub fn bytes(&mut self, len: usize) -> Result<&'a [u8], Flaw> {
        let (taken, rest) = self.0.split_at_checked(len).ok_or_else(|| Flaw::Short(len - self.0.len()))?;
        self.0 = rest;
        Ok(taken)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Flaw> {
        let (taken, rest) = self.0.split_first_chunk().ok_or_else(|| Flaw::Short(N - self.0.len()))?;
        self.0 = rest;
        Ok(*taken)
    }

    #[inline]
    pub fn vint(&mut self) -> Result<i64, Flaw> {
        let tag = i8::from_be_bytes(self.array()?);
        if tag >= LEAST_TINY {
            return Ok(tag.into());
        }
        let is_negative = tag < LEAST_POSITIVE_TAG;
        let len = if is_negative { LEAST_POSITIVE_TAG } else { LEAST_TINY } - tag;
        let magnitude = self.bytes(len as usize)?.iter().fold(0, |high, &byte| high << 8 | i64::from(byte));
        Ok(if is_negative { !magnitude } else { magnitude })
    }

    /// A length or count of four bytes.
    #[inline]
    pub fn length(&mut self) -> Result<usize, Flaw> {
        to_length(i32::from_be_bytes(self.array()?).into())
    }

    #[inline]
    pub fn vint_length(&mut self) -> Result<usize, Flaw> {
        to_length(self.vint()?)
    }

    /// Bytes that follow their length as a vint.
    #[inline]
    pub fn sized(&mut self) -> Result<&'a [u8], Flaw> {
        let len = self.vint_length()?;
        self.bytes(len)
    }
}

#[inline]
fn to_length(number: i64) -> Result<usize, Flaw> {
    let is_valid = (0..=i32::MAX.into()).contains(&number);
    if is_valid { Ok(number as usize) } else { Err(Flaw::Damaged("a length is out of range")) }
}

#[inline]
pub fn put_vint(number: i64, out: &mut Vec<u8>) {
    if let Ok(tiny @ LEAST_TINY..) = i8::try_from(number) {
        return out.push(tiny as u8);
    }
    let (magnitude, base) = if number < 0 { (!number, LEAST_POSITIVE_TAG) } else { (number, LEAST_TINY) };
    let len = 8 - magnitude.leading_zeros() as usize / 8;
    out.push((base - len as i8) as u8);
    out.extend_from_slice(&magnitude.to_be_bytes()[8 - len..]);
}

#[inline]
pub fn put_sized(bytes: &[u8], out: &mut Vec<u8>) {
    put_vint(bytes.len() as i64, out);
    out.extend_from_slice(bytes);
}
