use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;

use bytes::{Buf, Bytes};
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;

use crate::{Network, Pending};

/// What is fetched before the reader has shown that it wants more than a file's header.
pub const FIRST_RANGE_BYTES: u64 = 128 << 10;
const MAX_RANGE_BYTES: u64 = 4 << 20;
const RANGES_AHEAD: usize = 2;

type Fetch = Box<dyn Fn(Range<u64>) -> BoxStream<'static, io::Result<Bytes>> + Send>;

/// Reads a remote file in ranges that grow, and fetches the next ones while one is used. No
/// request stays open, so a slow reader trips no timeout.
pub struct RangeReader {
    network: Network,
    fetch: Fetch,
    unrequested: Range<u64>,
    range_bytes: u64,
    requested: VecDeque<Pending<VecDeque<Bytes>>>,
    arrived: VecDeque<Bytes>,
    has_failed: bool,
}

impl RangeReader {
    /// Reads `bytes` of the file whose ranges `fetch` gives.
    pub fn new(
        network: Network,
        bytes: Range<u64>,
        fetch: impl Fn(Range<u64>) -> BoxStream<'static, io::Result<Bytes>> + Send + 'static,
    ) -> Self {
        Self {
            network,
            fetch: Box::new(fetch),
            unrequested: bytes,
            range_bytes: FIRST_RANGE_BYTES,
            requested: VecDeque::new(),
            arrived: VecDeque::new(),
            has_failed: false,
        }
    }

    fn request(&mut self) {
        let Range { start, end } = self.unrequested;
        // Ranges end on round offsets, so that none spans two blocks of the file.
        let stop = end.min((start + self.range_bytes) / FIRST_RANGE_BYTES * FIRST_RANGE_BYTES);
        let stop = stop.min((start + 1).next_multiple_of(MAX_RANGE_BYTES));
        (self.unrequested.start, self.range_bytes) = (stop, MAX_RANGE_BYTES.min(2 * self.range_bytes));
        let stream = (self.fetch)(start..stop);
        self.requested.push_back(self.network.spawn(async move {
            let chunks: VecDeque<Bytes> = stream.try_collect().await?;
            match chunks.iter().map(|chunk| chunk.len() as u64).sum::<u64>() == stop - start {
                true => Ok(chunks),
                false => {
                    Err(io::Error::new(ErrorKind::UnexpectedEof, "the server sent less than the file holds"))
                }
            }
        }));
    }

    /// Says whether there was another range.
    fn receive(&mut self) -> io::Result<bool> {
        if self.has_failed {
            return Err(io::Error::other("an earlier read failed"));
        }
        let ahead = if self.range_bytes == FIRST_RANGE_BYTES { 0 } else { RANGES_AHEAD };
        while self.requested.len() <= ahead && !self.unrequested.is_empty() {
            self.request();
        }
        let Some(next) = self.requested.pop_front() else { return Ok(false) };
        self.arrived = next.wait().inspect_err(|_| self.has_failed = true)?;
        Ok(true)
    }
}

impl Read for RangeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            let Some(chunk) = self.arrived.front_mut() else {
                if filled == 0 && self.receive()? {
                    continue;
                }
                break;
            };
            let len = chunk.len().min(buffer.len() - filled);
            chunk.copy_to_slice(&mut buffer[filled..filled + len]);
            filled += len;
            self.arrived.pop_front_if(|chunk| chunk.is_empty());
        }
        Ok(filled)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{StreamExt, stream};

    use super::*;

    fn reader(file: &Bytes, bytes: Range<u64>) -> RangeReader {
        let file = file.clone();
        RangeReader::new(Network::start().unwrap(), bytes, move |range| {
            let range = file.slice(range.start as usize..file.len().min(range.end as usize));
            stream::iter(Vec::from_iter(range.chunks(60_001).map(|chunk| Ok(range.slice_ref(chunk))))).boxed()
        })
    }

    #[test]
    fn any_part_of_a_file_is_read_exactly() {
        let mut rng = fastrand::Rng::with_seed(4);
        let mut file = vec![0; 13 << 20];
        rng.fill(&mut file);
        let file = Bytes::from(file);
        for start in [0, 1, FIRST_RANGE_BYTES as usize - 1, 4 << 20, rng.usize(..file.len()), file.len()] {
            let mut read = Vec::new();
            reader(&file, start as u64..file.len() as u64).read_to_end(&mut read).unwrap();
            assert!(read == file[start..], "from {start}");
        }
    }

    #[test]
    fn a_short_answer_is_an_error_that_stays() {
        let mut reader = reader(&Bytes::from_static(b"abc"), 0..4);
        assert_eq!(reader.read(&mut [0; 9]).unwrap_err().kind(), ErrorKind::UnexpectedEof);
        assert!(reader.read(&mut [0; 9]).is_err());
    }
}
