//! What follows the header, as it is stored.

use super::cursor::{Cursor, Flaw};
use super::header::{Header, Packing, SYNC_ESCAPE};

pub enum Entry<'a> {
    Sync,
    Record {
        key: &'a [u8],
        value: &'a [u8],
    },
    /// With the sync mark before it. Its columns are the keys' lengths, the keys, the values'
    /// lengths and the values.
    Block {
        records: usize,
        columns: [&'a [u8]; 4],
    },
}

impl<'a> Entry<'a> {
    #[inline(always)]
    pub fn parse(bytes: &mut Cursor<'a>, header: &Header) -> Result<Self, Flaw> {
        if header.packing == Packing::Records && !bytes.0.starts_with(&SYNC_ESCAPE) {
            let (len, key_len) = (bytes.length()?, bytes.length()?);
            let value_len =
                len.checked_sub(key_len).ok_or(Flaw::Damaged("a key is longer than its record"))?;
            return Ok(Self::Record { key: bytes.bytes(key_len)?, value: bytes.bytes(value_len)? });
        }
        if bytes.array()? != header.sync {
            return Err(Flaw::Damaged("a sync mark differs from the header's"));
        }
        Ok(match header.packing {
            Packing::Records => Self::Sync,
            Packing::Blocks => Self::Block {
                records: bytes.vint_length()?,
                columns: [bytes.sized()?, bytes.sized()?, bytes.sized()?, bytes.sized()?],
            },
        })
    }

    #[inline]
    pub fn records(&self) -> u64 {
        match self {
            Self::Sync => 0,
            Self::Record { .. } => 1,
            Self::Block { records, .. } => *records as u64,
        }
    }
}
