//! What logging in to any database takes: an address, a time limit, and one line about a failure.

use std::error::Error;
use std::fmt::{self, Display};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::Duration;
use std::{env, iter};

use crate::Network;

/// How long a login may take unless the user says otherwise.
pub const PATIENCE: Duration = Duration::from_secs(6);
/// The silence after which TCP asks whether the other side is still there. Firewalls drop idle connections.
pub const KEEP_ALIVE: Duration = Duration::from_secs(60);

/// Where a server listens.
pub enum Address {
    /// A host's name or IP address, and a port.
    Tcp(String, u16),
    /// The path of a Unix socket.
    Socket(PathBuf),
}

impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(host, port) if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp(host, port) => write!(f, "{host}:{port}"),
            Self::Socket(path) => path.display().fmt(f),
        }
    }
}

impl Address {
    /// What to do about a failure that came neither from `product`'s server nor from TLS.
    pub fn advice(&self, product: &str, error: &(dyn Error + 'static)) -> String {
        let kind = causes(error).find_map(|cause| cause.downcast_ref().map(io::Error::kind));
        let parts = self.parts();
        match kind {
            Some(ErrorKind::ConnectionRefused | ErrorKind::NotFound) => {
                format!("check {parts}, and that the server is running")
            }
            _ => format!("check {parts}, and that a {product} server listens there"),
        }
    }

    fn parts(&self) -> &'static str {
        match self {
            Self::Tcp(..) => "the host and port",
            Self::Socket(_) => "the socket's path",
        }
    }

    /// Runs a login to this address. A `patience` of zero sets no limit.
    pub fn log_in<T>(
        &self,
        network: Network,
        patience: Duration,
        patience_option: &str,
        login: impl Future<Output = Result<T, String>>,
    ) -> Result<T, String> {
        if patience.is_zero() {
            return network.wait(login);
        }
        network.wait(async { tokio::time::timeout(patience, login).await }).unwrap_or_else(|_| {
            let (seconds, parts) = (patience.as_secs(), self.parts());
            Err(format!("no answer in {seconds} s; check {parts}, or raise {patience_option}"))
        })
    }
}

/// Splits a URL's `host:port`, either part of which may be missing. Decodes the host's escapes.
pub fn host_and_port(text: &str) -> Result<(Option<String>, Option<u16>), String> {
    if text.contains(',') {
        return Err("the URL names several hosts; name one".into());
    }
    let (host, digits) = match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, rest)) => (host, rest.strip_prefix(':').unwrap_or(rest)),
        None => text.split_once(':').unwrap_or((text, "")),
    };
    // Not quoted: in a URL that lacks its `@host`, this is the password.
    let port = (!digits.is_empty()).then(|| port(digits)).transpose();
    let port = port.map_err(|advice| format!("cannot use the URL's port; {advice}"))?;
    let host = percent_encoding::percent_decode_str(host).decode_utf8_lossy();
    Ok(((!host.is_empty()).then(|| host.into_owned()), port))
}

/// Parses a setting that is any text.
pub fn text(value: &str) -> Result<String, String> {
    Ok(value.to_owned())
}

/// Parses a setting that is one of `choices`, in any letter case.
pub fn choice<T: Copy>(value: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value));
    let words = || Vec::from_iter(choices.iter().map(|(word, _)| *word)).join(", ");
    chosen.map(|(_, choice)| *choice).ok_or_else(|| format!("the choices are {}", words()))
}

/// Parses a setting that is a port.
pub fn port(value: &str) -> Result<u16, String> {
    value.parse().ok().filter(|port| *port != 0).ok_or_else(|| "give a number from 1 to 65535".into())
}

/// Parses a setting that is a time limit.
pub fn seconds(value: &str) -> Result<Duration, String> {
    let seconds = value.parse::<u32>().map_err(|_| "give whole seconds, or 0 for no limit")?;
    Ok(Duration::from_secs(seconds.into()))
}

/// An environment variable, unless it is empty, converted by `parse`.
pub fn variable<T>(name: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<Option<T>, String> {
    let Some(value) = env::var_os(name).filter(|value| !value.is_empty()) else { return Ok(None) };
    let value = value.into_string().map_err(|_| format!("cannot use {name}; it is not UTF-8"))?;
    parse(&value).map(Some).map_err(|advice| format!("cannot use {name}={value}; {advice}"))
}

/// The name of the account that runs this program.
pub fn system_user() -> Result<String, String> {
    #[cfg(unix)]
    let name = uzers::get_effective_username();
    #[cfg(not(unix))]
    let name = env::var_os("USERNAME");
    name.and_then(|name| name.into_string().ok()).ok_or_else(|| "name a user in the URL".into())
}

/// A file's permission bits, or none on a system without them.
pub fn permissions(metadata: &std::fs::Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(metadata) & 0o777;
    #[cfg(not(unix))]
    return 0;
}

/// An error and those behind it, also the ones that `io::Error` wraps and does not call its source.
pub fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => (*error).source(),
    })
}

/// The message of the innermost cause. Those around it only name the driver's layers.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    one_line(&causes(error).last().unwrap_or(error).to_string())
}

/// A server's message without line breaks or other control characters.
pub fn one_line(message: &str) -> String {
    Vec::from_iter(message.split(char::is_control).map(str::trim).filter(|part| !part.is_empty())).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_printed_address_parses_back() {
        let mut rng = fastrand::Rng::with_seed(5);
        for host in ["db", "db.example", "10.0.0.1", "::1", "fe80::1:2"].repeat(100) {
            let port = rng.u16(1..);
            let printed = Address::Tcp(host.into(), port).to_string();
            assert_eq!(host_and_port(&printed), Ok((Some(host.into()), Some(port))));
        }
    }

    #[test]
    fn either_part_may_be_missing() {
        assert_eq!(host_and_port(""), Ok((None, None)));
        assert_eq!(host_and_port(":7"), Ok((None, Some(7))));
        assert_eq!(host_and_port("[::1]"), Ok((Some("::1".into()), None)));
        assert_eq!(host_and_port("%2Frun%2Fdb"), Ok((Some("/run/db".into()), None)));
    }

    #[test]
    fn a_bad_port_is_not_quoted() {
        assert!(!host_and_port("me:s3cret").unwrap_err().contains("s3cret"));
    }

    #[test]
    fn no_text_makes_the_parser_panic() {
        let mut rng = fastrand::Rng::with_seed(6);
        let pieces = ["a", "[", "]", ":", "%", "%ff", "é", "0", "99999"];
        for _ in 0..5000 {
            let text: String = (0..rng.usize(..7)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            assert!(!matches!(host_and_port(&text), Ok((_, Some(0)))), "{text}");
        }
    }
}
