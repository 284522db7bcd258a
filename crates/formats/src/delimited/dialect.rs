//! Finds the ends of records without splitting them into fields.

use memchr::memchr;

use crate::lines;

/// How fields are marked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dialect {
    pub delimiter: u8,
    /// A field that starts with `"` runs to the next lone `"`. Elsewhere a quote is just a character.
    pub has_quotes: bool,
    /// A space follows each delimiter.
    pub is_padded: bool,
}

impl Dialect {
    /// The start of the first record after the byte `from`. `text` starts a line.
    pub fn next_record(self, text: &[u8], from: usize, in_quotes: bool) -> Option<usize> {
        let mut at = if in_quotes { closing_quote(text, 0)? + 1 } else { 0 };
        loop {
            let quote = self.opening_quote(text, at);
            let unquoted = &text[..quote.unwrap_or(text.len())];
            if unquoted.len() > from
                && let Some(next) = lines::next_line(unquoted, at.max(from))
            {
                return Some(next);
            }
            at = closing_quote(text, quote? + 1)? + 1;
        }
    }

    /// Whether whole lines end inside quotes, for each of two states at their start.
    pub fn ends_in_quotes(self, text: &[u8], starts: [bool; 2]) -> [bool; 2] {
        if memchr(b'"', text).is_none() {
            return starts;
        }
        let ends = |in_quotes: bool| {
            let mut field =
                if in_quotes { Some(0) } else { self.opening_quote(text, 0).map(|quote| quote + 1) };
            while let Some(closing) = field.and_then(|start| closing_quote(text, start)) {
                field = self.opening_quote(text, closing + 1).map(|quote| quote + 1);
            }
            field.is_some()
        };
        // The two soon agree in most files, and then one scan serves both.
        let first = ends(starts[0]);
        [first, if starts[0] == starts[1] { first } else { ends(starts[1]) }]
    }

    fn opening_quote(self, text: &[u8], mut from: usize) -> Option<usize> {
        loop {
            let quote = from + memchr(b'"', &text[from..])?;
            match text[..quote] {
                [] | [.., b'\n' | b'\r'] => return Some(quote),
                [.., before] if before == self.delimiter => return Some(quote),
                [.., before, b' '] if self.is_padded && before == self.delimiter => return Some(quote),
                _ => from = quote + 1,
            }
        }
    }

    /// The delimiter as a message or a URL gives it.
    pub fn delimiter_name(self) -> String {
        match self.delimiter {
            b'\t' => "tab".to_owned(),
            b' ' => "space".to_owned(),
            byte if byte.is_ascii_graphic() => char::from(byte).to_string(),
            byte => format!("%{byte:02X}"),
        }
    }
}

fn closing_quote(text: &[u8], mut from: usize) -> Option<usize> {
    loop {
        let quote = from + memchr(b'"', &text[from..])?;
        if text.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}
