//! The part of a run that is in memory.
//!
//! It is kept in segments that are freed as they are read. So a stage's output can take over the
//! memory of its input, and touches no new pages.

use std::ops::Range;
use std::sync::Mutex;

use quern_core::parallel::lock;
use quern_core::{Error, Result};

use crate::memory::{Pool, Reservation};
use crate::pages::{BigVec, append, big_vec};

const SEGMENT_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Resident {
    segments: Vec<Segment>,
}

struct Segment {
    offsets: Range<u64>,
    content: Mutex<Option<(BigVec<u8>, Reservation)>>,
}

impl Resident {
    pub fn len(&self) -> u64 {
        self.segments.last().map_or(0, |last| last.offsets.end)
    }

    /// Appends `block`, if `pool` has room for it.
    pub fn try_push(&mut self, block: &[u8], pool: &Pool) -> bool {
        let len = self.len();
        let fits = |last: &Segment| (len - last.offsets.start) as usize + block.len() <= SEGMENT_BYTES;
        if !self.segments.last().is_some_and(fits) {
            // Most runs of a small job never fill one.
            let bytes = big_vec(if len == 0 { 0 } else { SEGMENT_BYTES });
            self.trim();
            self.segments
                .push(Segment { offsets: len..len, content: Some((bytes, pool.reservation())).into() });
        }
        if let Some(Segment { offsets, content }) = self.segments.last_mut()
            && let Some((bytes, reserved)) = &mut *lock(content)
            && reserved.try_grow(block.len())
        {
            append(bytes, block);
            offsets.end += block.len() as u64;
            return true;
        }
        false
    }

    /// Gives back the room that is left in the last segment.
    pub fn trim(&self) {
        if let Some(last) = self.segments.last()
            && let Some((bytes, _)) = &mut *lock(&last.content)
        {
            bytes.shrink_to_fit();
        }
    }

    /// Passes the bytes from `offset` on to `read`, which says how many it took. If those were the
    /// last of a segment that lies within `private`, the segment is freed.
    pub fn read(&self, offset: u64, private: &Range<u64>, read: impl FnOnce(&[u8]) -> usize) -> Result {
        let Segment { offsets, content } =
            &self.segments[self.segments.partition_point(|it| it.offsets.end <= offset)];
        let mut content = lock(content);
        let (bytes, _) = content.as_ref().ok_or_else(|| Error::new("a range of a run was read twice"))?;
        let end = offset + read(&bytes[(offset - offsets.start) as usize..]) as u64;
        if end == offsets.end && private.start <= offsets.start && end <= private.end {
            *content = None;
        }
        Ok(())
    }
}
