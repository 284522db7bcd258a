use std::io::{ErrorKind, Write};

use quern_core::fs::FileSystem;
use quern_core::{Error, Result};

const BUFFER_BYTES: usize = 1 << 20;

/// Passes the bytes of `path`, from `offset` on, to `write`.
pub fn read(fs: &dyn FileSystem, path: &str, offset: u64, write: &mut dyn FnMut(&[u8]) -> Result) -> Result {
    let (mut file, mut buffer) = (fs.open(path, offset)?, vec![0; BUFFER_BYTES]);
    loop {
        match file.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(len) => write(&buffer[..len])?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(Error::io("read", fs.display(path), error)),
        }
    }
}

/// Writes to `file`, which messages call `name`.
pub fn writing_to<'a>(file: &'a mut dyn Write, name: &'a str) -> impl FnMut(&[u8]) -> Result + 'a {
    move |bytes| file.write_all(bytes).map_err(|error| Error::io("write", name, error))
}
