use std::fmt::{self, Display};
use std::path::Path;

use percent_encoding::percent_decode_str;

use crate::{Error, Result, nearest};

/// Where an input or output lives, as a person typed it: a place and its options.
///
/// It prints without its options and password, so it is safe to name in a message.
#[derive(Clone)]
pub struct Url {
    scheme: Option<String>,
    authority: String,
    path: String,
    options: Vec<(String, String)>,
}

impl Url {
    /// Parses `scheme://authority/path?name=value&name=value`, or a local path with such options.
    pub fn parse(text: &str) -> Result<Self> {
        if text.is_empty() {
            return Err(Error::new("a path or URL is empty"));
        }
        // The only scheme that is followed by a local path.
        if let Some((scheme, rest)) =
            text.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("sqlite"))
        {
            let (path, options) = split_local(rest.strip_prefix("//").unwrap_or(rest));
            let (scheme, options) = (Some(scheme.to_ascii_lowercase()), parse_options(options));
            return Ok(Self { scheme, authority: String::new(), path: path.to_owned(), options });
        }
        let Some((scheme, rest)) = text.split_once("://").filter(|_| Self::has_scheme(text)) else {
            let (path, options) = split_local(text);
            let options = parse_options(options);
            return Ok(Self { scheme: None, authority: String::new(), path: path.to_owned(), options });
        };
        let (place, options) = split_at_options(rest, option_starts(rest).next());
        let (authority, path) = place.split_at(authority_len(place));
        Ok(Self {
            scheme: Some(scheme.to_ascii_lowercase()),
            authority: authority.to_owned(),
            path: if path.is_empty() && !authority.is_empty() { "/".to_owned() } else { unescape(path) },
            options: parse_options(options),
        })
    }

    /// The scheme in lower case; `file` for a plain path.
    pub fn scheme(&self) -> &str {
        self.scheme.as_deref().unwrap_or("file")
    }

    /// The hosts and port, without any user or password.
    pub fn host(&self) -> &str {
        self.authority.rsplit_once('@').map_or(&self.authority, |(_, host)| host)
    }

    /// The user, with percent escapes decoded.
    pub fn user(&self) -> Option<String> {
        let (login, _) = self.authority.rsplit_once('@')?;
        login.split(':').next().filter(|user| !user.is_empty()).map(unescape)
    }

    /// The password, with percent escapes decoded. It must reach no message or file.
    pub fn password(&self) -> Option<String> {
        Some(unescape(self.authority.rsplit_once('@')?.0.split_once(':')?.1))
    }

    /// Whether `text` starts with a scheme, and so is no plain path.
    pub fn has_scheme(text: &str) -> bool {
        text.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme))
    }

    /// The path, with percent escapes decoded unless it was given as a plain path.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The options, to be taken one by one.
    pub fn options(&self) -> Options<'_> {
        Options { url: self, known: Vec::new() }
    }
}

impl Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.scheme {
            Some(scheme) if scheme == "sqlite" => write!(f, "{scheme}:{}", self.path),
            Some(scheme) => write!(f, "{scheme}://{}{}", self.host(), self.path),
            None => f.write_str(&self.path),
        }
    }
}

/// A URL's options. A store takes those it knows, then calls [`Options::finish`] to refuse the rest.
pub struct Options<'a> {
    url: &'a Url,
    known: Vec<&'static str>,
}

impl Options<'_> {
    /// The option `name`, converted by `parse`, whose error says what the value should have been.
    pub fn take<T>(
        &mut self,
        name: &'static str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        self.known.push(name);
        let mut values = self.url.options.iter().filter(|(given, _)| given.eq_ignore_ascii_case(name));
        let Some((_, value)) = values.next() else { return Ok(None) };
        if values.next().is_some() {
            return Err(Error::new(format!("{}: the option `{name}` is given twice", self.url)));
        }
        parse(&unescape(value))
            .map(Some)
            .map_err(|advice| Error::new(format!("{}: cannot use {name}={value}; {advice}", self.url)))
    }

    /// Whether the option `name` is given. It is not taken by this.
    pub fn has(&self, name: &str) -> bool {
        self.url.options.iter().any(|(given, _)| given.eq_ignore_ascii_case(name))
    }

    /// The option `name`, as text.
    pub fn text(&mut self, name: &'static str) -> Result<Option<String>> {
        self.take(name, |text| {
            if text.trim().is_empty() { Err("it is empty".to_owned()) } else { Ok(text.to_owned()) }
        })
    }

    /// The option `name` as it was typed, for SQL, in which `%` and two digits are no escape.
    pub fn verbatim(&mut self, name: &'static str) -> Result<Option<String>> {
        let typed = self.url.options.iter().find(|(given, _)| given.eq_ignore_ascii_case(name));
        // A program escapes every space and quote, and a person none.
        let by_hand =
            typed.filter(|(_, value)| value.contains([' ', '\'', '\n'])).map(|(_, value)| value.clone());
        Ok(self.text(name)?.map(|unescaped| by_hand.unwrap_or(unescaped)))
    }

    /// The option `name` as names with commas between. One that holds a comma or an outer space
    /// is put in double quotes.
    pub fn names(&mut self, name: &'static str) -> Result<Option<Vec<String>>> {
        self.take(name, |list| {
            let mut in_quotes = false;
            let names = list.split(|letter| {
                in_quotes ^= letter == '"';
                letter == ',' && !in_quotes
            });
            let unquote = |name: &str| Some(name.strip_prefix('"')?.strip_suffix('"')?.replace("\"\"", "\""));
            Ok(names.map(str::trim).map(|name| unquote(name).unwrap_or_else(|| name.to_owned())).collect())
        })
    }

    /// The option `name`, which must be one of `choices` in any letter case.
    pub fn choice<T: Copy>(&mut self, name: &'static str, choices: &[(&str, T)]) -> Result<Option<T>> {
        self.take(name, |value| match choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value)) {
            Some((_, choice)) => Ok(*choice),
            None => Err(nearest(value, &Vec::from_iter(choices.iter().map(|(word, _)| *word)))),
        })
    }

    /// Fails if the URL has an option that nobody asked for.
    pub fn finish(self) -> Result {
        let is_known = |given: &str| self.known.iter().any(|name| name.eq_ignore_ascii_case(given));
        match self.url.options.iter().find(|(given, _)| !is_known(given)) {
            Some((name, _)) => Err(Error::new(format!(
                "{}: unknown option `{name}`; {}",
                self.url,
                nearest(name, &self.known)
            ))),
            None => Ok(()),
        }
    }
}

fn is_scheme(text: &str) -> bool {
    // One letter would be a Windows drive.
    text.len() > 1 && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-".contains(&byte))
}

/// The length of `user:password@host:port`, where the password may hold an unescaped `/`.
fn authority_len(place: &str) -> usize {
    let slash_from = |start: usize| place[start..].find('/').map_or(place.len(), |at| start + at);
    let first = &place[..slash_from(0)];
    let cut_inside_password = !first.contains('@')
        && first
            .rsplit_once(':')
            .is_some_and(|(_, port)| port.parse::<u16>().is_err() && !port.ends_with(']'));
    slash_from(place.rfind('@').filter(|_| cut_inside_password).unwrap_or(0))
}

fn starts_with_option(text: &str) -> bool {
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    text.split_once('=').is_some_and(|(name, _)| !name.is_empty() && is_name(name))
}

/// Where options could start. A `?` without `name=` after it is a wildcard or part of a name.
fn option_starts(text: &str) -> impl DoubleEndedIterator<Item = usize> {
    text.match_indices('?').map(|(at, _)| at).filter(|at| starts_with_option(&text[at + 1..]))
}

fn split_at_options(text: &str, question_mark: Option<usize>) -> (&str, &str) {
    question_mark.map_or((text, ""), |at| (&text[..at], &text[at + 1..]))
}

/// The longest name that exists wins, so that a file called `a?b=c` opens.
fn split_local(text: &str) -> (&str, &str) {
    let mut longest_first = [None].into_iter().chain(option_starts(text).rev().map(Some));
    let existing = longest_first.find(|&at| Path::new(split_at_options(text, at).0).exists());
    split_at_options(text, existing.unwrap_or_else(|| option_starts(text).next()))
}

/// An `&` without `name=` after it belongs to the value before it.
fn parse_options(text: &str) -> Vec<(String, String)> {
    let mut options: Vec<(String, String)> = Vec::new();
    for piece in text.split('&') {
        match (piece.split_once('=').filter(|_| starts_with_option(piece)), options.last_mut()) {
            (Some((name, value)), _) => options.push((name.to_owned(), value.to_owned())),
            (None, Some((_, value))) => value.extend(["&", piece]),
            (None, None) => {}
        }
    }
    options
}

fn unescape(text: &str) -> String {
    percent_decode_str(text).decode_utf8().map_or_else(|_| text.to_owned(), String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn option(url: &str, name: &'static str) -> Option<String> {
        Url::parse(url).unwrap().options().take(name, |value| Ok(value.to_owned())).unwrap()
    }

    #[test]
    fn options_need_no_escaping() {
        let url = "db://host/t?where=age > 3 & b = '?'&delimiter=%09";
        assert_eq!(option(url, "where").unwrap(), "age > 3 & b = '?'");
        assert_eq!(option(url, "delimiter").unwrap(), "\t");
    }

    #[test]
    fn a_plain_path_is_taken_literally() {
        for path in ["logs/day?.txt", "100% #1.txt", "a%20b", "what?", "C:/data", "日本語"] {
            assert_eq!(Url::parse(path).unwrap().path(), path);
        }
        assert_eq!(Url::parse("day?.txt?format=csv").unwrap().path(), "day?.txt");
        assert_eq!(Url::parse("file:///a%20b").unwrap().path(), "/a b");
    }

    #[test]
    fn an_unknown_option_suggests_the_nearest() {
        let url = Url::parse("a.txt?fromat=csv").unwrap();
        let mut options = url.options();
        assert!(options.choice("format", &[("csv", ())]).unwrap().is_none());
        let error = options.finish().unwrap_err();
        assert_eq!(error.to_string(), "a.txt: unknown option `fromat`; did you mean `format`?");
    }

    #[test]
    fn a_url_prints_without_its_secrets() {
        for url in ["db://me:s3cret@h:1/t", "db://me:s3/c@ret@h:1/t", "db://h:1/t?password=s3cret"] {
            assert_eq!(Url::parse(url).unwrap().to_string(), "db://h:1/t");
        }
        assert_eq!(Url::parse("db://h:1/a@b").unwrap().path(), "/a@b");
    }

    #[test]
    fn no_text_makes_the_parser_panic() {
        let mut rng = fastrand::Rng::with_seed(2);
        let pieces = ["a", "db", "://", "/", "?", "=", "&", "@", ":", "%", "%ff", "é", "1"];
        for _ in 0..5000 {
            let text: String = (0..rng.usize(1..10)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            assert!(Url::parse(&text).unwrap().to_string().len() <= text.len() + 1, "{text}");
        }
    }
}
