//! Reads a text file, or a range of one, as blocks that know their place.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use encoding_rs::{Encoding, UTF_8};
use quern_core::{Error, Result};
use serde::de::IgnoredAny;

use crate::blocks::{Blocks, Failure};
use crate::delimited::Table;
use crate::feed::Stream;
use crate::options::Format;
use crate::{Decoder, FileFormat, Input, Piece, Shape, encoding, json, lines};

/// How much of a file's start is searched for its header.
const HEAD_BYTES: usize = 64 << 10;

pub enum Layout {
    Lines,
    JsonLines,
    Table(Table),
}

/// What all blocks of a file share.
struct Origin {
    input: Input,
    encoding: &'static Encoding,
}

/// Whole records at the start of a buffer.
pub struct TextBlock {
    origin: Arc<Origin>,
    pub layout: Arc<Layout>,
    pub len: usize,
    offset: u64,
    /// Known unless reading started in the middle of the file.
    lines_before: Option<u64>,
    /// The bytes of the stored file that it stands for.
    pub stored_bytes: u64,
}

/// An open file or piece.
pub struct TextReader {
    origin: Arc<Origin>,
    pub layout: Arc<Layout>,
    blocks: Blocks,
    lines_before: Option<u64>,
    /// Whether the file ends with its header, and that has no line end.
    head_is_open: bool,
    piece: Option<Range<u64>>,
    bytes_read: Arc<AtomicU64>,
    bytes_reported: u64,
}

impl TextReader {
    /// `stored` is `input`, opened at its start.
    pub fn new(input: Input, stored: Stream) -> Result<Self> {
        let bytes_read = Arc::<AtomicU64>::default();
        let stored = Box::new(Counted(stored, bytes_read.clone()));
        let decoded = (input.format.compression.decompress(stored, input.max_record_bytes))
            .and_then(|text| encoding::decode(text, input.format.options.encoding))
            .map_err(|error| input.unreadable(&error))?;
        let blocks = Blocks::new(decoded.text, decoded.mark_len as u64, input.max_record_bytes);
        let origin = Arc::new(Origin { input, encoding: decoded.encoding });
        let layout = Arc::new(Layout::Lines);
        let mut reader = Self {
            origin,
            layout,
            blocks,
            lines_before: Some(0),
            head_is_open: false,
            piece: None,
            bytes_read,
            bytes_reported: 0,
        };
        let layout = reader.read_layout()?;
        if let Layout::Table(table) = &layout {
            reader.blocks.quoting = Some(table.dialect).filter(|dialect| dialect.has_quotes);
        }
        reader.layout = Arc::new(layout);
        Ok(reader)
    }

    /// Moves to the first record of `piece`, and stops after its last.
    pub fn narrow_to(&mut self, piece: &Piece) -> Result {
        let (quoting, mut skipped) = (self.blocks.quoting, Vec::new());
        let starts_past_head = piece.bytes.start > self.blocks.feed.offset;
        if starts_past_head {
            // From one byte earlier, to see whether a line starts exactly here.
            let (input, before) = (&self.origin.input, piece.bytes.start - 1);
            self.blocks = Blocks::new((input.open)(before)?, before, input.max_record_bytes);
            self.lines_before = None;
            self.take(&mut skipped, |blocks, buffer| blocks.take(buffer, 1, false))?;
        }
        (self.blocks.quoting, self.blocks.end) = (quoting, piece.bytes.end);
        if starts_past_head && piece.starts_in_quotes {
            self.take(&mut skipped, |blocks, buffer| blocks.take(buffer, 1, true))?;
        }
        self.piece = Some(piece.bytes.clone());
        Ok(())
    }

    pub fn input(&self) -> &Input {
        &self.origin.input
    }

    pub fn can_split(&self) -> bool {
        self.origin.input.format.may_split() && self.origin.encoding == UTF_8
    }

    pub fn has_quotes(&self) -> bool {
        self.blocks.quoting.is_some()
    }

    pub fn ends_in_quotes(mut self) -> Result<[bool; 2]> {
        let (mut in_quotes, mut buffer) = ([false, true], Vec::new());
        let Some(dialect) = self.blocks.quoting.take() else { return Ok(in_quotes) };
        self.lines_before = None;
        while let Some(block) = self.next_block(&mut buffer)? {
            in_quotes = dialect.ends_in_quotes(&buffer[..block.len], in_quotes);
        }
        Ok(in_quotes)
    }

    /// Reads the next block into `buffer`.
    pub fn next_block(&mut self, buffer: &mut Vec<u8>) -> Result<Option<TextBlock>> {
        let mut block = self.take(buffer, Blocks::next)?;
        let position = match &self.piece {
            Some(piece) if block.len == 0 && self.blocks.feed.offset < piece.end => {
                return Err(self.origin.input.became_shorter());
            }
            Some(piece) => self.blocks.feed.offset.min(piece.end).saturating_sub(piece.start),
            None => self.bytes_read.load(Relaxed),
        };
        block.stored_bytes = position - std::mem::replace(&mut self.bytes_reported, position);
        Ok(Some(block).filter(|block| block.len > 0 || block.stored_bytes > 0))
    }

    pub fn encoding(&self) -> &'static Encoding {
        self.origin.encoding
    }

    /// Checks every record, and says whether the last line lacks its line end.
    pub fn ends_inside_line(mut self) -> Result<bool> {
        let (mut decoder, mut line_is_open) = (Decoder::default(), self.head_is_open);
        while let Some(block) = self.next_block(&mut decoder.buffer)? {
            decoder.decode_text(&block, &block.layout, &mut |_: &IgnoredAny| Ok(()))?;
            line_is_open = lines::is_open(&decoder.buffer[..block.len]).unwrap_or(line_is_open);
        }
        Ok(line_is_open)
    }

    fn read_layout(&mut self) -> Result<Layout> {
        let (format, shape) = (self.origin.input.format.clone(), self.origin.input.shape);
        let mut buffer = Vec::new();
        let is_lines = format.format == Format::Text
            && matches!(shape, Shape::Scalar | Shape::Ignored)
            && format.options.columns.is_none();
        let header_lines = usize::from(is_lines && format.has_header());
        for _ in 0..format.options.skip.unwrap_or(0).saturating_add(header_lines) {
            if self.take(&mut buffer, |blocks, buffer| blocks.take(buffer, 1, false))?.len == 0 {
                break;
            }
        }
        if is_lines {
            return Ok(Layout::Lines);
        }
        if format.format == Format::JsonLines && !format.may_be_json_document {
            return Ok(Layout::JsonLines);
        }
        let head = self.take_head(&mut buffer, &format)?;
        let text = head.text(&buffer)?;
        let found = match format.format {
            Format::JsonLines => {
                json::check_start(text, shape).map(|()| (Layout::JsonLines, 0)).map_err(|error| (0, error))
            }
            _ => Table::detect(text, &format, shape).map(|(table, start)| (Layout::Table(table), start)),
        };
        let (layout, start) = found.map_err(|(offset, error)| error.at(|| head.place(&buffer, offset)))?;
        let (above, records) = text.as_bytes().split_at(start);
        self.head_is_open = lines::is_open(above).unwrap_or(false);
        self.blocks.feed.put_back(records);
        self.lines_before = head.lines_before.map(|lines| lines + lines::count(above));
        Ok(layout)
    }

    /// The start of the file, with the whole of its first row.
    fn take_head(&mut self, buffer: &mut Vec<u8>, format: &FileFormat) -> Result<TextBlock> {
        let mut bytes = HEAD_BYTES;
        loop {
            let head = self.take(buffer, |blocks, buffer| blocks.take(buffer, bytes, false))?;
            let may_grow = (bytes..self.blocks.max_record_bytes).contains(&head.len);
            if !may_grow
                || format.format == Format::JsonLines
                || !Table::needs_more_than(head.text(buffer)?, format)
            {
                return Ok(head);
            }
            self.blocks.feed.put_back(&buffer[..head.len]);
            (self.lines_before, bytes) = (head.lines_before, 2 * head.len);
        }
    }

    fn take(
        &mut self,
        buffer: &mut Vec<u8>,
        take: impl FnOnce(&mut Blocks, &mut Vec<u8>) -> Result<usize, Failure>,
    ) -> Result<TextBlock> {
        let (origin, offset, lines_before) =
            (self.origin.clone(), self.blocks.feed.offset, self.lines_before);
        let mut block =
            TextBlock { origin, layout: self.layout.clone(), len: 0, offset, lines_before, stored_bytes: 0 };
        block.len = take(&mut self.blocks, buffer).map_err(|failure| match failure {
            Failure::Read(error) => self.origin.input.unreadable(&error),
            Failure::TooLong(at) => self.too_long().at(|| block.place(buffer, at)),
        })?;
        self.lines_before = lines_before.map(|lines| lines + lines::count(&buffer[..block.len]));
        Ok(block)
    }

    fn too_long(&self) -> Error {
        let hint =
            if self.has_quotes() { "check that no quote is left open before this line, or " } else { "" };
        self.origin.input.too_long(hint)
    }
}

impl Input {
    fn count_lines(&self, end: u64) -> Option<u64> {
        let mut blocks = Blocks::new(Box::new((self.open)(0).ok()?.take(end)), 0, self.max_record_bytes);
        let (mut buffer, mut lines) = (Vec::new(), 0);
        while let len @ 1.. = blocks.next(&mut buffer).ok()? {
            lines += lines::count(&buffer[..len]);
        }
        Some(lines)
    }
}

impl TextBlock {
    /// The block as text, or an error that names the line which is not.
    pub fn text<'a>(&self, buffer: &'a [u8]) -> Result<&'a str> {
        let bytes = &buffer[..self.len];
        simdutf8::compat::from_utf8(bytes).map_err(|error| {
            if self.offset == 0 && bytes.starts_with(b"PAR1") {
                return Error::io("read", &self.origin.input.name, "it is Parquet; add `?format=parquet`");
            }
            let encoding = self.origin.encoding.name();
            Error::record(format!(
                "these bytes are not valid {encoding}; give the file's encoding, as in `?encoding=gbk` \
                 (or shift_jis, utf-16le, latin1 and others)"
            ))
            .at(|| self.place(bytes, error.valid_up_to()))
        })
    }

    /// The file and line of the byte at `at`. A piece counts the lines before it only now.
    pub fn place(&self, buffer: &[u8], at: usize) -> String {
        let input = &self.origin.input;
        match self.lines_before.or_else(|| input.count_lines(self.offset)) {
            Some(before) => format!("{}, line {}", input.name, before + lines::count(&buffer[..at]) + 1),
            None => format!("{}, byte {}", input.name, self.offset + at as u64),
        }
    }
}

struct Counted(Stream, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&read| _ = self.1.fetch_add(read as u64, Relaxed))
    }
}
