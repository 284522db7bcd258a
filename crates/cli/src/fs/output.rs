use std::io::{self, ErrorKind, Write};

/// Stdout, which remembers if its reader has gone, as `head` does when it has all that it wants.
pub struct Output {
    stdout: Box<dyn Write>,
    pub is_abandoned: bool,
}

impl Output {
    pub fn new() -> Self {
        Self { stdout: unbuffered().unwrap_or_else(|| Box::new(io::stdout())), is_abandoned: false }
    }

    pub fn print(&mut self, text: &str) -> quern::Result {
        self.write_all(text.as_bytes()).map_err(|error| quern::Error::io("write to", "stdout", error))
    }
}

/// `io::stdout` would cut every write in two at its last line end.
#[cfg(unix)]
fn unbuffered() -> Option<Box<dyn Write>> {
    use std::os::fd::AsFd;
    Some(Box::new(std::fs::File::from(io::stdout().as_fd().try_clone_to_owned().ok()?)))
}

#[cfg(not(unix))]
fn unbuffered() -> Option<Box<dyn Write>> {
    None
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.stdout.write(bytes).and_then(|len| self.stdout.flush().map(|()| len));
        written.inspect_err(|error| self.is_abandoned |= error.kind() == ErrorKind::BrokenPipe)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
