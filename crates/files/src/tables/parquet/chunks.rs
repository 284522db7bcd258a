//! Gives the Parquet reader its pages. It asks for them column by column and one at a time, so a
//! window of each column is kept, which spares a remote file a request for every page.

use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::{Buf, Bytes};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};
use quern_core::fs::FileSystem;
use quern_core::parallel::lock;

const ALL_WINDOWS_BYTES: u64 = 16 << 20;
const WINDOW_BYTES: Range<u64> = 16 << 10..2 << 20;

#[derive(Clone)]
pub struct Chunks(Arc<File>);

struct File {
    fs: Arc<dyn FileSystem>,
    path: String,
    len: u64,
    /// The column chunks that will be read, in the order of the file, each with its column.
    chunks: Vec<(Range<u64>, usize)>,
    window_bytes: u64,
    windows: Mutex<HashMap<usize, (u64, Bytes)>>,
}

impl Chunks {
    pub fn new(
        fs: Arc<dyn FileSystem>,
        path: &str,
        len: u64,
        mut chunks: Vec<(Range<u64>, usize)>,
        columns: usize,
    ) -> Self {
        chunks.sort_by_key(|(bytes, _)| bytes.start);
        let window_bytes =
            (ALL_WINDOWS_BYTES / columns.max(1) as u64).clamp(WINDOW_BYTES.start, WINDOW_BYTES.end);
        Self(Arc::new(File {
            fs,
            path: path.to_owned(),
            len,
            chunks,
            window_bytes,
            windows: Mutex::default(),
        }))
    }

    /// At least `len` bytes from `start` on.
    fn at_least(&self, start: u64, len: u64) -> io::Result<Bytes> {
        let file = &*self.0;
        let truncated = || io::Error::other("it is shorter than its own metadata says");
        let end = start.checked_add(len).filter(|end| *end <= file.len).ok_or_else(truncated)?;
        let chunk = file.chunks[..file.chunks.partition_point(|(bytes, _)| bytes.start <= start)].last();
        let (chunk_end, column) =
            chunk.map_or((file.len, usize::MAX), |(bytes, column)| (bytes.end.min(file.len), *column));
        let mut windows = lock(&file.windows);
        let (at, window) = windows.entry(column).or_default();
        if start < *at || end > *at + window.len() as u64 {
            let bytes = start..end.max(chunk_end.min(start + file.window_bytes));
            let mut read = vec![0; (bytes.end - start) as usize];
            let mut reader =
                file.fs.open_range(&file.path, bytes).map_err(|error| io::Error::other(error.to_string()))?;
            reader.read_exact(&mut read)?;
            (*at, *window) = (start, read.into());
        }
        Ok(window.slice((start - *at) as usize..))
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.0.len
    }
}

impl ChunkReader for Chunks {
    type T = Cursor;

    fn get_read(&self, start: u64) -> Result<Cursor> {
        Ok(Cursor { chunks: self.clone(), next: start, bytes: Bytes::new() })
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes> {
        self.at_least(start, len as u64).map(|bytes| bytes.slice(..len)).map_err(ParquetError::from)
    }
}

pub struct Cursor {
    chunks: Chunks,
    next: u64,
    bytes: Bytes,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.bytes.is_empty() && self.next < self.chunks.len() {
            self.bytes = self.chunks.at_least(self.next, 1)?;
            self.next += self.bytes.len() as u64;
        }
        (&mut self.bytes).reader().read(buffer)
    }
}
