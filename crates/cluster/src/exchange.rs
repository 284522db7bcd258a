//! Numbers the blocks of a sender, so that a receiver can prove that it got them all.

use std::collections::BTreeSet;

use quern_core::store::TaskId;
use quern_core::{Error, Result};
use quern_engine::ShuffleId;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::protocol::{Address, Message};

/// LZ4 cannot expand a block by more than this.
const MAX_RATIO: usize = 256;

/// One task's blocks for one shuffle.
pub struct Sender {
    /// For each partition, the next address and the hash so far.
    partitions: Vec<(Address, u64)>,
}

impl Sender {
    pub fn new(shuffle: ShuffleId, sender: TaskId, partitions: usize) -> Self {
        let first = |partition| (Address { partition, shuffle, sender, sequence: 0 }, 0);
        Self { partitions: (0..partitions).map(first).collect() }
    }

    pub fn block(&mut self, partition: usize, records: &[u8]) -> Message {
        let (next, hash) = &mut self.partitions[partition];
        let (address, compressed) = (*next, lz4_flex::block::compress_prepend_size(records));
        (next.sequence, *hash) = (next.sequence + 1, xxh3_64_with_seed(&compressed, *hash));
        Message::Block(address, compressed)
    }

    pub fn ends(self) -> impl Iterator<Item = Message> {
        self.partitions.into_iter().map(|(address, hash)| Message::End(address, hash))
    }
}

/// Checks the blocks of one partition of one shuffle.
pub struct Receiver {
    partition: usize,
    senders: usize,
    ended: BTreeSet<TaskId>,
    /// The next address and the hash so far, while a sender's blocks are arriving.
    current: Option<(Address, u64)>,
}

impl Receiver {
    pub fn new(partition: usize, senders: usize) -> Self {
        Self { partition, senders, ended: BTreeSet::new(), current: None }
    }

    /// The records of a block, if it is the one that should come next.
    pub fn block(&mut self, address: Address, compressed: &[u8]) -> Result<Vec<u8>> {
        let hash = xxh3_64_with_seed(compressed, self.expect(address)?);
        self.current = Some((Address { sequence: address.sequence + 1, ..address }, hash));
        let sized = lz4_flex::block::uncompressed_size(compressed).ok();
        let sized = sized.filter(|(len, _)| *len <= MAX_RATIO * compressed.len());
        sized
            .and_then(|(len, bytes)| lz4_flex::block::decompress(bytes, len).ok())
            .ok_or_else(|| lost("a block is damaged"))
    }

    pub fn end(&mut self, address: Address, hash: u64) -> Result {
        if self.expect(address)? != hash {
            return Err(lost("blocks of two attempts are mixed"));
        }
        self.ended.insert(address.sender);
        Ok(())
    }

    pub fn finish(self) -> Result {
        if self.current.is_some() || self.ended.len() != self.senders {
            return Err(lost(&format!(
                "only {} of {} tasks' blocks arrived",
                self.ended.len(),
                self.senders
            )));
        }
        Ok(())
    }

    /// The hash of the sender's blocks so far.
    fn expect(&mut self, address: Address) -> Result<u64> {
        let (expected, hash) =
            self.current.take().unwrap_or((Address { partition: self.partition, sequence: 0, ..address }, 0));
        if address != expected || self.ended.contains(&address.sender) {
            return Err(lost("a block is missing, repeated or misrouted"));
        }
        Ok(hash)
    }
}

fn lost(cause: &str) -> Error {
    Error::new(format!("the shuffle is incomplete: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(index: u32, blocks: &[&[u8]]) -> Vec<Message> {
        let mut sender = Sender::new(0, TaskId { stage: 0, index }, 1);
        let blocks: Vec<_> = blocks.iter().map(|records| sender.block(0, records)).collect();
        blocks.into_iter().chain(sender.ends()).collect()
    }

    fn receive(partition: usize, messages: &[Message]) -> Result<Vec<u8>> {
        let (mut receiver, mut records) = (Receiver::new(partition, 3), Vec::new());
        for message in messages {
            match message {
                Message::Block(address, block) => records.extend(receiver.block(*address, block)?),
                Message::End(address, hash) => receiver.end(*address, *hash)?,
                _ => unreachable!(),
            }
        }
        receiver.finish().map(|()| records)
    }

    #[test]
    fn only_the_complete_sequence_is_accepted() {
        let all = [messages(0, &[b"a", b"b"]), messages(1, &[]), messages(2, &[b"c"])].concat();
        assert_eq!(receive(0, &all).unwrap(), b"abc");
        assert!(receive(1, &all).is_err(), "misrouted");
        for at in 0..all.len() {
            assert!(receive(0, &all[..at]).is_err(), "cut at {at}");
            assert!(receive(0, &[&all[..at], &all[at + 1..]].concat()).is_err(), "{at} lost");
            assert!(receive(0, &[&all[..=at], &all[at..]].concat()).is_err(), "{at} repeated");
        }
        let other_attempt = messages(0, &[b"x", b"b"]);
        assert!(receive(0, &[&other_attempt[..1], &all[1..]].concat()).is_err(), "mixed");
    }
}
