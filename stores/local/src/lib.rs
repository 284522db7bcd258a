//! The local file system, with `-` for stdin and stdout.

mod owners;

use std::any::Any;
use std::fs::{self, DirBuilder, File, Metadata, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use quern_core::fs::{FileSystem, FileWriter, Kind, Status, join};
use quern_core::{Error, Result};

const STANDARD_STREAM: &str = "-";

/// The files of this machine.
pub struct LocalFiles;

impl FileSystem for LocalFiles {
    fn kind(&self, path: &str) -> Result<Option<Kind>> {
        // `/dev/stdout` may lead to a regular file, which the shell has opened and must not be replaced.
        if [STANDARD_STREAM, "/dev/stdout"].contains(&path) {
            return Ok(Some(Kind::Stream));
        }
        match fs::metadata(or_current(path)) {
            Ok(metadata) => Ok(Some(kind_of(&metadata))),
            Err(error) if is_absent(&error) => Ok(None),
            Err(error) => Err(Error::io("read", path, error)),
        }
    }

    fn list(&self, directory: &str) -> Result<Vec<(String, Kind)>> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let metadata =
                if entry.file_type()?.is_symlink() { fs::metadata(entry.path()) } else { entry.metadata() };
            // A dangling link fails when it is opened, which a hidden one never is.
            let kind = metadata.map_or(Kind::Stream, |metadata| kind_of(&metadata));
            Ok((entry.file_name().to_string_lossy().into_owned(), kind))
        };
        let entries = fs::read_dir(or_current(directory)).and_then(|entries| entries.map(describe).collect());
        entries.map_err(|error| cannot("list", directory, error))
    }

    fn open(&self, path: &str, offset: u64) -> Result<Box<dyn Read + Send>> {
        static STDIN_TAKEN: AtomicBool = AtomicBool::new(false);
        if path != STANDARD_STREAM {
            return Ok(Box::new(open_at(path, offset)?));
        }
        if STDIN_TAKEN.swap(true, Ordering::Relaxed) {
            return Err(Error::new("stdin can be read only once; name `-` once, or save it to a file"));
        }
        Ok(Box::new(io::stdin()))
    }

    fn create(&self, path: &str) -> Result<Box<dyn FileWriter>> {
        if [STANDARD_STREAM, "/dev/stdout"].contains(&path) {
            return Ok(Box::new(Writer(io::stdout(), "stdout".to_owned())));
        }
        let file = File::create(path).map_err(|error| cannot("create", path, error))?;
        Ok(Box::new(Writer(file, path.to_owned())))
    }

    fn concatenate(&self, target: &str, source: &str, offset: u64) -> Result {
        let mut source = open_at(source, offset)?;
        // Not opened for appending, which would rule out a copy inside the kernel.
        let copy = File::options().write(true).open(target).and_then(|mut target| {
            target.seek(SeekFrom::End(0))?;
            io::copy(&mut source, &mut target)
        });
        copy.map(drop).map_err(|error| cannot("write", target, error))
    }

    fn make_directory(&self, path: &str) -> Result {
        make_directory(&DirBuilder::new(), path)
    }

    #[cfg(unix)]
    fn make_private_directory(&self, path: &str) -> Result {
        use std::os::unix::fs::DirBuilderExt;
        make_directory(DirBuilder::new().mode(0o700), path)
    }

    fn remove_empty_directory(&self, path: &str) -> Result {
        fs::remove_dir(path).map_err(|error| cannot("remove", path, error))
    }

    fn rename(&self, from: &str, to: &str) -> Result {
        let keep_permissions = fs::metadata(to).map_or(Ok(()), |old| {
            owners::try_to_keep(&old, from);
            fs::set_permissions(from, old.permissions())
        });
        keep_permissions.and_then(|()| fs::rename(from, to)).map_err(|error| cannot("write", to, error))
    }

    fn remove(&self, path: &str) -> Result {
        let removed = fs::symlink_metadata(path).and_then(|metadata| {
            if metadata.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
        });
        match removed {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(cannot("remove", path, error)),
            _ => Ok(()),
        }
    }

    fn lock(&self, path: &str) -> Result<Option<Box<dyn Any + Send>>> {
        let file = File::create(path).map_err(|error| cannot("create", path, error))?;
        match file.try_lock() {
            // The job that held it may have finished and removed it since it was opened.
            Ok(()) => Ok(is_linked(&file).then(|| Box::new(Lock(file)) as _)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(cannot("lock", path, error)),
        }
    }

    fn sync(&self, path: &str) -> Result {
        let file = File::options().append(true).open(path);
        file.and_then(|file| file.sync_data()).map_err(|error| cannot("write", path, error))
    }

    fn resolve(&self, path: &str) -> Result<String> {
        if !Path::new(path).is_symlink() {
            return Ok(path.to_owned());
        }
        let target = fs::canonicalize(path).map_err(|error| cannot("follow the link", path, error))?;
        Ok(target.to_string_lossy().into_owned())
    }

    fn display(&self, path: &str) -> String {
        if path == STANDARD_STREAM { "stdin" } else { path }.to_owned()
    }

    fn status(&self, path: &str) -> Result<Option<Status>> {
        let metadata = match fs::symlink_metadata(or_current(path)) {
            _ if path == STANDARD_STREAM => return Ok(Some(Kind::Stream.into())),
            Err(error) if is_absent(&error) => return Ok(None),
            metadata => metadata.map_err(|error| cannot("read", path, error))?,
        };
        let is_link = metadata.is_symlink();
        let kind = if is_link { self.kind(path).ok().flatten() } else { Some(kind_of(&metadata)) };
        let mut status = Status::from(kind.unwrap_or(Kind::Stream));
        let metadata = if is_link { fs::metadata(path).unwrap_or(metadata) } else { metadata };
        (status.is_link, status.modified) = (is_link, metadata.modified().ok());
        owners::describe(&metadata, &mut status);
        Ok(Some(status))
    }

    fn list_statuses(&self, directory: &str) -> Result<Vec<(String, Status)>> {
        let describe = |(name, kind): (String, Kind)| {
            // A name that is not UTF-8 is listed all the same, and fails when it is used.
            let status = self.status(&join(or_current(directory), &name))?;
            Ok((name, status.unwrap_or(kind.into())))
        };
        self.list(directory)?.into_iter().map(describe).collect()
    }

    fn try_move(&self, from: &str, to: &str) -> Result<bool> {
        let moved = match fs::symlink_metadata(to) {
            Ok(_) => Err(io::Error::other(format!("{to} exists"))),
            Err(_) => fs::rename(from, to),
        };
        match moved {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => Ok(false),
            moved => moved.map(|()| true).map_err(|error| cannot("move", from, error)),
        }
    }

    #[cfg(unix)]
    fn set_permissions(&self, path: &str, permissions: u32) -> Result {
        use std::os::unix::fs::PermissionsExt;
        fs::set_permissions(path, fs::Permissions::from_mode(permissions))
            .map_err(|error| cannot("change the permissions of", path, error))
    }

    #[cfg(unix)]
    fn set_owner(&self, path: &str, owner: Option<&str>, group: Option<&str>) -> Result {
        owners::set(path, owner, group).map_err(|error| cannot("change the owner of", path, error))
    }
}

struct Writer<W>(W, String);

impl<W: Write> Write for Writer<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<W: Write + Send> FileWriter for Writer<W> {
    fn close(mut self: Box<Self>) -> Result {
        self.0.flush().map_err(|error| cannot("write", &self.1, error))
    }
}

struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing alone would not release it while a child that another thread is starting has a copy.
        let _ = self.0.unlock();
    }
}

#[cfg(unix)]
fn is_linked(file: &File) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.metadata().is_ok_and(|metadata| metadata.nlink() > 0)
}

#[cfg(not(unix))]
fn is_linked(_: &File) -> bool {
    true
}

fn make_directory(builder: &DirBuilder, path: &str) -> Result {
    match builder.create(path) {
        Err(error) if !Path::new(path).is_dir() => Err(cannot("create", path, error)),
        _ => Ok(()),
    }
}

fn open_at(path: &str, offset: u64) -> Result<File> {
    let mut file = File::open(path).map_err(|error| cannot("read", path, error))?;
    if offset > 0 {
        file.seek(SeekFrom::Start(offset)).map_err(|error| cannot("read", path, error))?;
    }
    Ok(file)
}

fn kind_of(metadata: &Metadata) -> Kind {
    match metadata.file_type() {
        kind if kind.is_dir() => Kind::Directory,
        kind if kind.is_file() => Kind::File(metadata.len()),
        _ => Kind::Stream,
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn or_current(directory: &str) -> &str {
    if directory.is_empty() { "." } else { directory }
}

fn cannot(action: &str, path: &str, error: io::Error) -> Error {
    if error.kind() == ErrorKind::NotFound && path.contains(char::REPLACEMENT_CHARACTER) {
        return Error::io(action, path, "its name is not UTF-8; rename it");
    }
    Error::io(action, path, error)
}
