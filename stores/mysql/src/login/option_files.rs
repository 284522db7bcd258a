//! What `~/.my.cnf` and the other option files say to all clients.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use quern_core::{Error, Options, Result};
use quern_net::login::permissions;

const SYSTEM_FILES: [&str; 2] = ["/etc/my.cnf", "/etc/mysql/my.cnf"];
const GROUPS: [&str; 3] = ["client", "client-server", "client-mariadb"];
const FLAGS: [&str; 2] = ["ssl", "ssl-verify-server-cert"];
const MAX_INCLUDE_DEPTH: usize = 10;

#[derive(Default)]
pub struct OptionFiles {
    /// The last value of each option, and its file.
    values: HashMap<String, (String, PathBuf)>,
    /// Why a file was passed over.
    pub ignored: Option<String>,
}

impl OptionFiles {
    /// Reads the file `only`, or else the usual ones.
    pub fn read(only: Option<&str>) -> Result<Self, String> {
        let mut files = Self::default();
        if let Some(file) = only {
            fs::metadata(file).map_err(|error| format!("cannot read {file}: {error}"))?;
            files.include(Path::new(file), 0)?;
            return files.ignored.take().map_or(Ok(files), Err);
        }
        let of_server = env::var_os("MYSQL_HOME").filter(|home| !home.is_empty());
        let of_server = of_server.map(|home| Path::new(&home).join("my.cnf"));
        let of_user = env::home_dir().map(|home| home.join(".my.cnf"));
        for file in SYSTEM_FILES.map(PathBuf::from).into_iter().chain(of_server).chain(of_user) {
            files.include(&file, 0)?;
        }
        Ok(files)
    }

    /// The URL's option `name`, or else the files'.
    pub fn setting<T>(
        &self,
        options: &mut Options<'_>,
        name: &'static str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        self.behind(options.take(name, &parse)?, name, parse)
    }

    /// What was `given`, or else the files' option `name`.
    pub fn behind<T>(
        &self,
        given: Option<T>,
        name: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        let Some((value, file)) = self.values.get(name).filter(|_| given.is_none()) else { return Ok(given) };
        parse(value)
            .map(Some)
            .map_err(|advice| Error::new(format!("{}: cannot use {name}={value}; {advice}", file.display())))
    }

    fn include(&mut self, file: &Path, depth: usize) -> Result<(), String> {
        let Ok(metadata) = fs::metadata(file) else { return Ok(()) };
        let name = file.display();
        if depth > MAX_INCLUDE_DEPTH {
            return Err(format!("{name}: the includes go too deep; check whether it includes itself"));
        }
        if metadata.is_file() && permissions(&metadata) & 0o002 != 0 {
            self.ignored = Some(format!("{name} is ignored because all may write it: run `chmod 600` on it"));
            return Ok(());
        }
        match fs::read(file) {
            Ok(contents) => self.parse(&String::from_utf8_lossy(&contents), file, depth)?,
            // A system's files often include some that only root may read.
            Err(error) => self.ignored = Some(format!("cannot read {name}: {error}")),
        }
        Ok(())
    }

    fn parse(&mut self, contents: &str, file: &Path, depth: usize) -> Result<(), String> {
        let mut is_for_clients = false;
        for (index, line) in contents.trim_start_matches('\u{feff}').lines().map(str::trim_ascii).enumerate()
        {
            if let Some(folder) = line.strip_prefix("!includedir") {
                let entries = fs::read_dir(folder.trim_ascii()).into_iter().flatten().flatten();
                let mut included = Vec::from_iter(entries.map(|entry| entry.path()));
                included.retain(|file| file.extension().is_some_and(|extension| extension == "cnf"));
                included.sort();
                included.iter().try_for_each(|file| self.include(file, depth + 1))?;
            } else if let Some(included) = line.strip_prefix("!include") {
                self.include(Path::new(included.trim_ascii()), depth + 1)?;
            } else if let Some(header) = line.strip_prefix('[') {
                // The line is not quoted, since it may hold a password.
                let unclosed = || format!("{}, line {}: the `[` has no `]`", file.display(), index + 1);
                let (group, _) = header.split_once(']').ok_or_else(unclosed)?;
                is_for_clients = GROUPS.iter().any(|name| name.eq_ignore_ascii_case(group.trim_ascii()));
            } else if is_for_clients && let Some((name, value)) = option(line) {
                self.values.insert(name, (value, file.to_owned()));
            }
        }
        Ok(())
    }
}

pub fn flag(value: &str) -> Result<bool, String> {
    match value.to_ascii_lowercase().as_str() {
        "1" | "on" | "true" => Ok(true),
        "0" | "off" | "false" => Ok(false),
        _ => Err("give true or false".into()),
    }
}

/// A line's name and value. A bare name is one only if it is a flag: a bare `password` asks for a prompt.
fn option(line: &str) -> Option<(String, String)> {
    if line.starts_with(';') {
        return None;
    }
    let line = without_comment(line);
    let (name, value) = line.split_once('=').map_or((line, None), |(name, value)| (name, Some(value)));
    let name = name.trim_ascii().to_ascii_lowercase().replace('_', "-");
    let name = name.strip_prefix("loose-").unwrap_or(&name);
    if let Some(value) = value {
        return Some((name.to_owned(), unescape(unquote(value.trim_ascii()))));
    }
    [("", "1"), ("enable-", "1"), ("skip-", "0"), ("disable-", "0")].into_iter().find_map(
        |(prefix, value)| {
            let flag = name.strip_prefix(prefix).filter(|flag| FLAGS.contains(flag))?;
            Some((flag.to_owned(), value.to_owned()))
        },
    )
}

fn without_comment(line: &str) -> &str {
    let (mut open_quote, mut is_escaped) = (None, false);
    for (at, sign) in line.char_indices() {
        match (sign, open_quote) {
            ('#', None) => return &line[..at],
            ('"' | '\'', None) => open_quote = Some(sign),
            (_, Some(quote)) if sign == quote && !is_escaped => open_quote = None,
            _ => {}
        }
        is_escaped = open_quote.is_some() && sign == '\\' && !is_escaped;
    }
    line
}

fn unquote(value: &str) -> &str {
    ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(value)
}

fn unescape(value: &str) -> String {
    let (mut plain, mut signs) = (String::new(), value.chars());
    while let Some(sign) = signs.next() {
        if sign != '\\' {
            plain.push(sign);
            continue;
        }
        match signs.next() {
            Some('b') => plain.push('\u{8}'),
            Some('n') => plain.push('\n'),
            Some('r') => plain.push('\r'),
            Some('s') => plain.push(' '),
            Some('t') => plain.push('\t'),
            Some(sign @ ('\\' | '"' | '\'')) => plain.push(sign),
            other => plain.extend(['\\'].into_iter().chain(other)),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(contents: &str, name: &str) -> Option<String> {
        let mut files = OptionFiles::default();
        files.parse(contents, Path::new("my.cnf"), 0).unwrap();
        files.values.remove(name).map(|(value, _)| value)
    }

    fn random_text(rng: &mut fastrand::Rng, pieces: &[&str]) -> String {
        (0..rng.usize(..10)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
    }

    #[test]
    fn the_last_value_for_clients_wins() {
        let contents =
            "[client]\nuser=a\n[ Client-Server ] # both\nuser = b c # me\n;user=d\n#user=e\n[mysqld]\nuser=f";
        assert_eq!(value(contents, "user").unwrap(), "b c");
    }

    #[test]
    fn names_have_several_spellings() {
        assert_eq!(value("[client]\nloose_ssl_ca=C:\\ca\\x", "ssl-ca").unwrap(), "C:\\ca\\x");
        assert_eq!(value("[client]\nssl\nskip-ssl # off", "ssl").unwrap(), "0");
        assert_eq!(value("[client]\nssl-verify-server-cert", "ssl-verify-server-cert").unwrap(), "1");
        assert_eq!(value("[client]\npassword", "password"), None);
    }

    #[test]
    fn a_file_that_includes_itself_is_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, format!("!include {}", file.path().display())).unwrap();
        assert!(OptionFiles::read(file.path().to_str()).is_err_and(|error| error.contains("too deep")));
    }

    #[test]
    fn any_quoted_value_comes_back() {
        let mut rng = fastrand::Rng::with_seed(8);
        for quote in ["'", "\""].repeat(2000) {
            let secret = random_text(&mut rng, &["n", "#", ";", "=", "'", "\"", "\\", " ", "\n", "é", "["]);
            let escaped =
                secret.replace('\\', "\\\\").replace(quote, &format!("\\{quote}")).replace('\n', "\\n");
            let contents = format!("[client]\r\n password = {quote}{escaped}{quote} # it's mine\r\n");
            assert_eq!(value(&contents, "password"), Some(secret), "{contents}");
        }
    }

    #[test]
    fn no_text_makes_the_parser_panic_or_quote_it() {
        let mut rng = fastrand::Rng::with_seed(9);
        for _ in 0..5000 {
            let text =
                random_text(&mut rng, &["[client]\n", "[", "]", "s3cret", "=", "'", "\\", "#", "\n", "é"]);
            let outcome = OptionFiles::default().parse(&text, Path::new("my.cnf"), 0);
            assert!(!outcome.is_err_and(|error| error.contains("s3cret")), "{text}");
        }
    }
}
