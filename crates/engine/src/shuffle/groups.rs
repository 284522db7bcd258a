use quern_core::Result;

use super::merge::{Merge, head_of};

/// The keys of a range in order, each with its values. Values stream, so a group may be any size.
pub struct Groups<'a> {
    merge: Merge<'a>,
    end: Option<(u128, Vec<u8>)>,
    /// The length of the partition's number before each key.
    skip: usize,
    key: Vec<u8>,
    head: u128,
    /// Whether the merge stands on a value of the current key.
    has_value: bool,
}

impl<'a> Groups<'a> {
    pub(super) fn new(merge: Merge<'a>, end: Option<Vec<u8>>, skip: usize) -> Self {
        let end = end.map(|end| (head_of(&end), end));
        Self { merge, end, skip, key: Vec::new(), head: 0, has_value: false }
    }

    /// Moves to the next key, past any values not taken, and says whether there is one.
    pub fn next_key(&mut self) -> Result<bool> {
        while self.has_value {
            self.advance()?;
        }
        let Some(record) = self.merge.peek() else { return Ok(false) };
        let (head, key) = (record.head(), record.key());
        if self.end.as_ref().is_some_and(|(end_head, end)| head >= *end_head && key >= end.as_slice()) {
            return Ok(false);
        }
        self.key.clear();
        self.key.extend_from_slice(key);
        (self.head, self.has_value) = (head, true);
        Ok(true)
    }

    /// The current key.
    #[inline]
    pub fn key(&self) -> &[u8] {
        &self.key[self.skip..]
    }

    /// The next value of the current key, converted by `decode`.
    #[inline]
    pub fn next_value<V>(&mut self, decode: impl FnOnce(&[u8]) -> Result<V>) -> Result<Option<V>> {
        let Some(record) = self.merge.peek().filter(|_| self.has_value) else { return Ok(None) };
        let value = decode(record.value())?;
        self.advance().map(|()| Some(value))
    }

    fn advance(&mut self) -> Result {
        self.merge.advance()?;
        self.has_value = self.merge.peek().is_some_and(|next| {
            let key = next.key();
            next.head() == self.head && key.len() == self.key.len() && (key.len() <= 16 || key == self.key)
        });
        Ok(())
    }
}
