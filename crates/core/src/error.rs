use std::fmt::{self, Debug, Display};
use std::panic::Location;

/// The result of everything in a job.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why a job failed: what happened, where, and what to do about it.
///
/// Any string, and any error that is `Send` and `Sync`, converts into it. So `?` and
/// `Err("bad price".into())` work in a job's functions. The conversion notes the source line, and the
/// engine adds the record's place.
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    cause: Cause,
    message: String,
    place: Option<String>,
    source_line: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Record,
    Job,
    Cancelled,
}

impl Error {
    /// A failure that no single record caused, such as a full disk or a wrong option.
    #[cold]
    pub fn new(message: impl Display) -> Self {
        Self::caused_by(Cause::Job, message)
    }

    /// A failure caused by the record at hand. Whoever knows where that record came from adds it
    /// with [`Error::at`].
    #[cold]
    pub fn record(message: impl Display) -> Self {
        Self::caused_by(Cause::Record, message)
    }

    /// A failed operation, as in `cannot read a.txt: permission denied`.
    #[cold]
    pub fn io(action: &str, subject: impl Display, cause: impl Display) -> Self {
        Self::new(format_args!("cannot {action} {subject}: {cause}"))
    }

    /// Work that stopped early because other work failed.
    #[cold]
    pub fn cancelled() -> Self {
        Self::caused_by(Cause::Cancelled, "the job was cancelled")
    }

    fn caused_by(cause: Cause, message: impl Display) -> Self {
        Self(Box::new(Details { cause, message: message.to_string(), place: None, source_line: None }))
    }

    /// Names the place of the record that caused the error. The first place given stays.
    #[cold]
    #[must_use]
    pub fn at(mut self, place: impl FnOnce() -> String) -> Self {
        if self.0.cause == Cause::Record && self.0.place.is_none() {
            self.0.place = Some(place());
        }
        self
    }

    /// Names the record that caused the error, for a place that [`Error::at`] adds later.
    #[cold]
    #[must_use]
    pub fn within(mut self, record: impl FnOnce() -> String) -> Self {
        if self.0.cause == Cause::Record && self.0.place.is_none() {
            self.0.message = format!("{}: {}", record(), self.0.message);
        }
        self
    }

    /// For an error about an earlier record than the one at hand, which must get no place.
    #[cold]
    #[must_use]
    pub fn detached(mut self) -> Self {
        if self.0.cause == Cause::Record {
            self.0.cause = Cause::Job;
        }
        self
    }

    /// Names the line of the user's program that the error belongs to.
    #[must_use]
    pub fn in_source(mut self, location: &Location<'_>) -> Self {
        // A line of the standard library, as after `map_err(Into::into)`, would help nobody.
        let in_std = location.file().starts_with("/rustc/") || location.file().contains("/rustlib/");
        if !in_std {
            self.0.source_line = Some(format!("{}:{}", location.file(), location.line()));
        }
        self
    }

    /// Whether this only echoes a failure elsewhere.
    pub fn is_cancellation(&self) -> bool {
        self.0.cause == Cause::Cancelled
    }
}

impl Clone for Error {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<E: Into<Box<dyn std::error::Error + Send + Sync>>> From<E> for Error {
    #[cold]
    #[track_caller]
    fn from(error: E) -> Self {
        let error = error.into();
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            let cause = cause.to_string();
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self::record(message).in_source(Location::caller())
    }
}

impl From<Error> for Box<dyn std::error::Error> {
    fn from(error: Error) -> Self {
        error.to_string().into()
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.0.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.0.message)?;
        match &self.0.source_line {
            Some(line) => write!(f, " (at {line})"),
            None => Ok(()),
        }
    }
}

impl Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

/// The debug form of `value`, cut to a length that fits in a message.
pub fn excerpt(value: &dyn Debug) -> String {
    const MAX_CHARS: usize = 80;
    let mut text = format!("{value:?}");
    if let Some((cut, _)) = text.char_indices().nth(MAX_CHARS) {
        text.truncate(cut);
        text.push('…');
    }
    text
}

/// The advice for a misspelt word: the nearest of `choices`, or all of them.
pub fn nearest(word: &str, choices: &[&str]) -> String {
    let word = word.to_lowercase();
    let scored = choices.iter().map(|choice| (strsim::jaro(&word, &choice.to_lowercase()), choice));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, choice)) if score > 0.75 => format!("did you mean `{choice}`?"),
        Some(_) => format!("the choices are {}", choices.join(", ")),
        None => "there are none".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn question_mark_notes_the_source_line() {
        let parse = || -> Result<u8> { Ok("x".parse::<u8>()?) };
        let line = line!() - 1;
        let error = parse().unwrap_err().at(|| "a.txt, line 3".into()).at(|| "elsewhere".into());
        assert_eq!(
            error.to_string(),
            format!("a.txt, line 3: invalid digit found in string (at {}:{line})", file!())
        );
    }

    #[test]
    fn a_full_disk_is_not_blamed_on_a_record() {
        let error = Error::io("write", "out", "no space").at(|| "a.txt, line 3".into());
        assert_eq!(error.to_string(), "cannot write out: no space");
    }
}
