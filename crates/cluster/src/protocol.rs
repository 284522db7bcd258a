//! The messages between a driver and a worker.
//!
//! A frame is a message's length and its XXH3, little-endian in 4 and 8 bytes, and then the message
//! as postcard. A block's compressed records follow as a frame of their own. Both ends are the same
//! executable, so the format needs no version.

use std::collections::BTreeMap;
use std::io::{self, BufRead, ErrorKind, Read, Write};

use quern_core::store::{Attempt, Mode, TaskId};
use quern_core::{Error, Result, value};
use quern_engine::{Report, Settings, ShuffleId, Work};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// A worker's first line. Whatever the process printed before it is not part of the protocol.
const GREETING: &[u8] = b"\x00quern worker\n";

/// All that a process needs to build a job's plan. It holds passwords, so it has no `Debug`.
#[derive(Clone, Serialize, Deserialize)]
pub struct JobSpec {
    /// The URLs of each port.
    pub ports: BTreeMap<String, Vec<String>>,
    /// The job's own parameters, as typed.
    pub params: BTreeMap<String, String>,
    /// What to do with outputs that hold data.
    pub mode: Mode,
    /// How the job runs.
    pub settings: Settings,
}

/// An attempt at a task.
#[derive(Clone, Serialize, Deserialize)]
pub struct Assignment {
    /// The job.
    pub job: JobSpec,
    /// Of the driver's plan, which the worker's must match.
    pub fingerprint: u64,
    /// The number of partitions of each shuffle that has no partitioner.
    pub partitions: usize,
    /// The attempt.
    pub attempt: Attempt,
    /// What the task reads.
    pub work: Work,
    /// For each shuffle that it reads, how many tasks emit into it. The end of stdin cannot tell
    /// that all blocks came: a dying parent closes the pipe in the same way.
    pub senders: Vec<(ShuffleId, usize)>,
}

/// Where a block goes. A task must get its blocks in the order of their addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Address {
    /// The partition, which is the index of the task that reads it.
    pub partition: usize,
    /// The shuffle.
    pub shuffle: ShuffleId,
    /// The task that wrote it.
    pub sender: TaskId,
    /// Its number among that task's blocks for this partition.
    pub sequence: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Message {
    Assignment(Box<Assignment>),
    /// Sorted records, compressed with LZ4.
    Block(Address, #[serde(skip)] Vec<u8>),
    /// Follows a sender's blocks for a partition, even if there were none, with a hash of them all.
    End(Address, u64),
    /// Tells a worker that its task's input is over.
    Start,
    Done(Report),
    Failed(String),
}

impl Message {
    pub fn write(&self, out: &mut dyn Write) -> Result {
        write_frame(out, &value::to_bytes(self)?)?;
        match self {
            Self::Block(_, records) => write_frame(out, records),
            Self::Start | Self::Done(_) | Self::Failed(_) => out.flush().map_err(broken),
            _ => Ok(()),
        }
    }

    /// The next message, or `None` if the stream ends between two.
    pub fn read(input: &mut dyn BufRead) -> Result<Option<Self>> {
        if input.fill_buf().map_err(broken)?.is_empty() {
            return Ok(None);
        }
        let mut message = value::decode(&read_frame(input)?)?;
        if let Self::Block(_, records) = &mut message {
            *records = read_frame(input)?;
        }
        Ok(Some(message))
    }
}

pub fn greet(out: &mut dyn Write) -> Result {
    out.write_all(GREETING).and_then(|()| out.flush()).map_err(broken)
}

pub fn await_greeting(input: &mut dyn BufRead) -> Result {
    let mut line = Vec::new();
    while !line.ends_with(GREETING) {
        line.clear();
        if input.read_until(b'\n', &mut line).map_err(broken)? == 0 {
            return Err(Error::new("a worker process ended before it was ready"));
        }
    }
    Ok(())
}

fn write_frame(out: &mut dyn Write, bytes: &[u8]) -> Result {
    let len =
        u32::try_from(bytes.len()).map_err(|_| Error::new("a message between processes is over 4 GiB"))?;
    let parts: [&[u8]; 3] = [&len.to_le_bytes(), &xxh3_64(bytes).to_le_bytes(), bytes];
    parts.into_iter().try_for_each(|part| out.write_all(part)).map_err(broken)
}

fn read_frame(input: &mut dyn Read) -> Result<Vec<u8>> {
    let (mut len, mut hash, mut bytes) = ([0; 4], [0; 8], Vec::new());
    input.read_exact(&mut len).and_then(|()| input.read_exact(&mut hash)).map_err(broken)?;
    // Grown as bytes arrive, since a damaged length could be anything.
    let len = u32::from_le_bytes(len);
    if input.take(len.into()).read_to_end(&mut bytes).map_err(broken)? < len as usize {
        return Err(broken(ErrorKind::UnexpectedEof.into()));
    }
    if xxh3_64(&bytes) != u64::from_le_bytes(hash) {
        return Err(Error::new(
            "a message between processes is damaged; does the job write to descriptor 1 itself?",
        ));
    }
    Ok(bytes)
}

fn broken(error: io::Error) -> Error {
    Error::new(format!("the connection to a task's process broke: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_or_cut_block_is_an_error() {
        let address =
            Address { partition: 1, shuffle: 2, sender: TaskId { stage: 3, index: 4 }, sequence: 5 };
        let mut stream = Vec::new();
        Message::Block(address, vec![7; 100]).write(&mut stream).unwrap();
        let read = Message::read(&mut &stream[..]).unwrap();
        assert!(matches!(read, Some(Message::Block(to, records)) if to == address && records == [7; 100]));

        let mut rng = fastrand::Rng::with_seed(5);
        for at in 0..stream.len() {
            let mut damaged = stream.clone();
            damaged[at] ^= rng.u8(1..);
            assert!(Message::read(&mut &damaged[..]).is_err(), "byte {at} changed");
            assert!(at == 0 || Message::read(&mut &stream[..at]).is_err(), "cut at {at}");
        }
    }
}
