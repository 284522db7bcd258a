use quern_core::scan::{self, WINDOW};

/// What Rust and Java's `StringTokenizer` both count as ASCII white space.
const SEPARATORS: [u8; 5] = *b" \t\n\r\x0C";

/// The same words as [`str::split_ascii_whitespace`], found 64 bytes at a time.
///
/// ```
/// assert_eq!(Vec::from_iter(quern::words(" to be,\tor not ")), ["to", "be,", "or", "not"]);
/// ```
#[inline]
pub fn words(text: &str) -> Words<'_> {
    Words { text, next_window: 0, edges: 0, in_word: false }
}

/// The iterator of [`words`].
#[derive(Clone)]
pub struct Words<'a> {
    text: &'a str,
    next_window: usize,
    /// A bit for each place in the current window where a word starts or ends.
    edges: u64,
    /// Whether the current window ends inside a word.
    in_word: bool,
}

impl Words<'_> {
    #[inline(always)]
    fn next_edge(&mut self) -> Option<usize> {
        while self.edges == 0 {
            let rest = self.text.as_bytes().get(self.next_window..).filter(|rest| !rest.is_empty())?;
            let letters = match rest.first_chunk() {
                Some(window) => !scan::mask(window, SEPARATORS),
                None => !scan::short_mask(rest, SEPARATORS) & ((1 << rest.len()) - 1),
            };
            self.edges = letters ^ (letters << 1 | u64::from(self.in_word));
            self.in_word = letters >> (WINDOW - 1) == 1;
            self.next_window += WINDOW;
        }
        let edge = self.next_window - WINDOW + self.edges.trailing_zeros() as usize;
        self.edges &= self.edges - 1;
        Some(edge)
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a str> {
        let start = self.next_edge()?;
        self.text.get(start..self.next_edge().unwrap_or(self.text.len()))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_agree_with_the_standard_library() {
        let mut rng = fastrand::Rng::with_seed(6);
        let letters = ['a', 'b', 'é', '\0', ' ', '\u{b}', '\u{3000}', '\t', '\u{c}', '\n', '\r', ' '];
        for _ in 0..20_000 {
            let alphabet = &letters[..rng.usize(1..=letters.len())];
            let text: String = (0..rng.usize(..200)).map(|_| rng.choice(alphabet).unwrap()).collect();
            assert!(super::words(&text).eq(text.split_ascii_whitespace()), "{text:?}");
        }
    }
}
