//! Text in other encodings than UTF-8.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use quern_core::{Error, Result};

use crate::compression::{LZ4_FRAME, SNAPPY_FRAME};
use crate::sequence;

const BUFFER_BYTES: usize = 64 << 10;
/// Stands for bytes that are invalid in their encoding. UTF-8 never has it, so the check of each
/// block finds it and names its line. U+FFFD would not do, since a valid file may hold that.
const INVALID: u8 = 0xFF;

/// UTF-8 text, not yet checked.
pub struct Decoded {
    pub text: Box<dyn Read + Send>,
    pub encoding: &'static Encoding,
    /// The length of the byte order mark, which is not part of `text`.
    pub mark_len: usize,
}

/// Decodes `input` as its byte order mark says, or else as `given`.
pub fn decode(mut input: Box<dyn Read + Send>, given: Option<&'static Encoding>) -> io::Result<Decoded> {
    let mut start = Vec::new();
    input.by_ref().take(4).read_to_end(&mut start)?;
    if let Some(advice) = misread_as_text(&start, given.is_some()) {
        return Err(io::Error::other(advice));
    }
    let (encoding, mark_len) = Encoding::for_bom(&start).unwrap_or((given.unwrap_or(UTF_8), 0));
    let input = Cursor::new(start.split_off(mark_len)).chain(input);
    if encoding == UTF_8 {
        return Ok(Decoded { text: Box::new(input), encoding, mark_len });
    }
    let (input, decoder) =
        (BufReader::with_capacity(BUFFER_BYTES, input), encoding.new_decoder_without_bom_handling());
    Ok(Decoded {
        text: Box::new(Transcoder { input, decoder: Some(decoder), ready: Cursor::default() }),
        encoding,
        mark_len,
    })
}

/// What to do about a file that would decode to nonsense.
fn misread_as_text(start: &[u8], has_encoding: bool) -> Option<&'static str> {
    match start {
        b"\xFF\xFE\0\0" => Some("it is UTF-32, which is not supported; convert it to UTF-8"),
        _ if sequence::starts_file(start) => Some("it is a SequenceFile; add `?format=seq`"),
        _ if has_encoding => None,
        [1..=255, 0, 1..=255, 0] => Some("it looks like UTF-16; add `?encoding=utf-16le`, or else utf-8"),
        [0, 1..=255, 0, 1..=255] => Some("it looks like UTF-16; add `?encoding=utf-16be`, or else utf-8"),
        [0x1F, 0x8B, ..] => Some("it is compressed; add `?compression=gzip`"),
        [0x28, 0xB5, 0x2F, 0xFD] => Some("it is compressed; add `?compression=zstd`"),
        LZ4_FRAME => Some("it is compressed; add `?compression=lz4`"),
        SNAPPY_FRAME => Some("it is compressed; add `?compression=snappy`"),
        _ => None,
    }
}

struct Transcoder<R> {
    input: R,
    /// `None` after the end.
    decoder: Option<encoding_rs::Decoder>,
    ready: Cursor<Vec<u8>>,
}

impl<R: BufRead> Read for Transcoder<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty()
            && let Some(decoder) = &mut self.decoder
        {
            let (input, text) = (self.input.fill_buf()?, self.ready.get_mut());
            text.resize(64 + 2 * input.len(), 0);
            let is_last = input.is_empty();
            let (result, read, written) = decoder.decode_to_utf8_without_replacement(input, text, is_last);
            text.truncate(written);
            match result {
                DecoderResult::Malformed(..) => text.push(INVALID),
                DecoderResult::InputEmpty if is_last => self.decoder = None,
                _ => {}
            }
            self.input.consume(read);
            self.ready.set_position(0);
        }
        self.ready.read(out)
    }
}

/// What starts a file in `encoding`.
pub fn byte_order_mark(encoding: &'static Encoding) -> &'static str {
    if encoding == UTF_16LE || encoding == UTF_16BE { "\u{FEFF}" } else { "" }
}

/// Converts the UTF-8 in `bytes[start..]` to `encoding`.
pub fn encode_tail(bytes: &mut Vec<u8>, start: usize, encoding: &'static Encoding) -> Result {
    let tail = bytes.split_off(start);
    let text = String::from_utf8_lossy(&tail);
    if encoding == UTF_16LE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    } else if encoding == UTF_16BE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        // Encoders write a look-alike for some characters, as `\` for `¥`. Only reading back shows that.
        let exactly = |text: &str| {
            let encoded = encoding.encode(text).0.into_owned();
            (encoding.decode_without_bom_handling(&encoded).0 == text).then_some(encoded)
        };
        bytes.extend(exactly(&text).ok_or_else(|| {
            let missing =
                text.matches(|letter: char| exactly(&letter.to_string()).is_none()).next().unwrap_or("");
            Error::record(format!("{} has no {missing:?}; write encoding=utf-8", encoding.name()))
        })?);
    }
    Ok(())
}
