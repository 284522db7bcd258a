//! The options of a file URL, and what a file's name says where they are silent.

use encoding_rs::Encoding;
use quern_core::{Error, Result, Url};

use crate::compression::Compression;
use crate::sequence::{Header, Packing};

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Format {
    Text,
    Csv,
    Tsv,
    JsonLines,
    Sequence,
    Parquet,
}

/// The values of `format`, which are extensions too. The first for each is the one written.
const FORMATS: &[(&str, Format)] = &[
    ("text", Format::Text),
    ("txt", Format::Text),
    ("csv", Format::Csv),
    ("tsv", Format::Tsv),
    ("tab", Format::Tsv),
    ("jsonl", Format::JsonLines),
    ("ndjson", Format::JsonLines),
    ("json", Format::JsonLines),
    ("seq", Format::Sequence),
    ("parquet", Format::Parquet),
];

/// Extensions that promise something else than text, which must not be read or written as text.
const UNSUPPORTED: &[&str] = &["xz", "zip", "xlsx", "avro", "orc"];

/// The options that a file URL gives.
#[derive(Clone, Default)]
pub struct FileOptions {
    format: Option<Format>,
    pub(crate) compression: Option<Compression>,
    pub(crate) packing: Option<Packing>,
    pub(crate) encoding: Option<&'static Encoding>,
    pub(crate) delimiter: Option<u8>,
    pub(crate) header: Option<bool>,
    pub(crate) columns: Option<Vec<String>>,
    pub(crate) skip: Option<usize>,
    pub(crate) keeps_empty_rows: Option<bool>,
}

/// How one file is stored.
#[derive(Clone)]
pub struct FileFormat {
    pub(crate) format: Format,
    /// Of the file as a whole, which a SequenceFile never has.
    pub(crate) compression: Compression,
    /// Only the extension `.json` says that it is JSON Lines.
    pub(crate) may_be_json_document: bool,
    /// It is a SequenceFile, and its name says that it is compressed as a whole.
    pub(crate) is_misnamed: bool,
    /// The header of the SequenceFile that is appended to.
    pub(crate) continued: Option<Header>,
    pub(crate) options: FileOptions,
}

impl FileOptions {
    /// Takes the options of `url`, and refuses any that files do not have.
    pub fn parse(url: &Url) -> Result<Self> {
        let mut options = url.options();
        let yes_or_no =
            [("true", true), ("false", false), ("yes", true), ("no", false), ("1", true), ("0", false)];
        let parsed = Self {
            format: options.choice("format", FORMATS)?,
            compression: options.choice("compression", Compression::NAMES)?,
            packing: options
                .choice("compression_type", &[("block", Packing::Blocks), ("record", Packing::Records)])?,
            encoding: options.take("encoding", parse_encoding)?,
            delimiter: options.take("delimiter", parse_delimiter)?,
            header: options.choice("header", &yes_or_no)?,
            columns: options.names("columns")?,
            skip: options
                .take("skip", |lines| lines.parse().map_err(|_| "give a number of lines".to_owned()))?,
            keeps_empty_rows: options.choice("empty_rows", &[("keep", true), ("skip", false)])?,
        };
        options.finish().map(|()| parsed)
    }

    /// The format of the file at `path`.
    pub fn for_file(&self, path: &str) -> Result<FileFormat> {
        let (named_compression, extension) = extensions(path);
        if let Some(extension) =
            extension.filter(|_| self.format.is_none()).filter(|extension| is_unsupported(extension))
        {
            return Err(Error::new(format!(
                "{path}: .{extension} files are not supported; use parquet, seq, or text, csv, tsv or jsonl, \
                 plain or as .gz, .bz2, .zst, .snappy, .lz4 or .deflate"
            )));
        }
        let format =
            self.format.or(extension.and_then(|extension| find(FORMATS, extension))).unwrap_or(Format::Text);
        if format == Format::JsonLines && self.has_table_options() {
            return Err(Error::new(format!(
                "{path}: delimiter, header and columns do not apply to JSON Lines"
            )));
        }
        let compression = match format {
            Format::Sequence => self.check_for_sequence(path).map(|()| Compression::None)?,
            Format::Parquet => self.check_for_parquet(path, named_compression).map(|()| Compression::None)?,
            _ if self.packing.is_some() => {
                return Err(Error::new(format!(
                    "{path}: compression_type applies to SequenceFiles only; add `format=seq`"
                )));
            }
            _ => self.compression.or(named_compression).unwrap_or(Compression::None),
        };
        let is_misnamed = format == Format::Sequence && named_compression.is_some();
        let may_be_json_document =
            self.format.is_none() && extension.is_some_and(|it| it.eq_ignore_ascii_case("json"));
        Ok(FileFormat {
            format,
            compression,
            may_be_json_document,
            is_misnamed,
            continued: None,
            options: self.clone(),
        })
    }

    fn has_table_options(&self) -> bool {
        self.delimiter.is_some() || self.header.is_some() || self.columns.is_some()
    }

    fn check_for_parquet(&self, path: &str, named: Option<Compression>) -> Result {
        let is_for_text = self.delimiter.is_some() || self.header.is_some() || self.encoding.is_some();
        let problem = match self.compression {
            _ if named.is_some() => {
                "Parquet is compressed inside; end the name in .parquet, and add `?compression=`"
            }
            _ if is_for_text || self.skip.is_some() || self.packing.is_some() => {
                "only the options columns and compression apply to Parquet"
            }
            Some(Compression::Bzip2 | Compression::Deflate) => {
                "Parquet's compressions are snappy, zstd, gzip, lz4 and none"
            }
            _ => return Ok(()),
        };
        Err(Error::new(format!("{path}: {problem}")))
    }

    pub(crate) fn check_for_sequence(&self, path: &str) -> Result {
        if self.has_table_options() || self.encoding.is_some() || self.skip.is_some() {
            return Err(Error::new(format!(
                "{path}: delimiter, header, columns, encoding and skip do not apply to a SequenceFile"
            )));
        }
        Ok(())
    }

    /// Whether `path` ends in an extension that says how a file is stored.
    pub fn has_known_extension(path: &str) -> bool {
        let (compression, extension) = extensions(path);
        compression.is_some()
            || extension
                .is_some_and(|extension| find(FORMATS, extension).is_some() || is_unsupported(extension))
    }
}

/// What the records of a file are to a reader that has no type for them.
#[derive(Clone, Copy, PartialEq)]
pub enum Structure {
    /// Lines, unless the file turns out to be a SequenceFile.
    Lines,
    /// Rows of fields.
    Fields,
    /// A JSON value on each line.
    Json,
    /// Keys and values.
    Pairs,
    /// Parquet, which this crate leaves to others.
    Parquet,
}

impl FileFormat {
    /// What its records are.
    pub fn structure(&self) -> Structure {
        match self.format {
            Format::Text if self.options.delimiter.is_none() && self.options.columns.is_none() => {
                Structure::Lines
            }
            Format::Text | Format::Csv | Format::Tsv => Structure::Fields,
            Format::JsonLines => Structure::Json,
            Format::Sequence => Structure::Pairs,
            Format::Parquet => Structure::Parquet,
        }
    }

    /// The option `columns`.
    pub fn columns(&self) -> Option<&[String]> {
        self.options.columns.as_deref()
    }

    /// The option `compression`, as its usual extension or `none`.
    pub fn given_compression(&self) -> Option<&'static str> {
        self.options.compression.map(|compression| compression.extension().unwrap_or("none"))
    }

    /// Whether it is plain text, whose fields cannot be quoted.
    pub fn is_text(&self) -> bool {
        self.format == Format::Text
    }

    /// Whether a row of bare delimiters may be a row of NULLs as well as an empty one.
    pub fn has_doubtful_rows(&self) -> bool {
        matches!(self.format, Format::Csv | Format::Tsv) && self.options.keeps_empty_rows.is_none()
    }

    /// The format in which to write rows whose columns have these names, unless the URL names them.
    #[must_use]
    pub fn with_columns(&self, names: Vec<String>) -> Self {
        let mut format = self.clone();
        format.options.columns.get_or_insert(names);
        format
    }

    /// The extensions that make a part file read back with no options.
    pub fn part_suffix(&self) -> String {
        let format = FORMATS.iter().find(|(_, format)| *format == self.format && *format != Format::Text);
        let extensions = format.map(|(name, _)| *name).into_iter().chain(self.compression.extension());
        extensions.flat_map(|extension| [".", extension]).collect()
    }

    /// The format in which to read what was written in this one. On an output, `columns` gives
    /// names; on an input it would select.
    #[must_use]
    pub fn for_reading_back(&self) -> Self {
        Self {
            options: FileOptions { columns: None, ..self.options.clone() },
            may_be_json_document: false,
            ..self.clone()
        }
    }

    /// Whether a reader can start in the middle, unless a byte order mark says otherwise.
    pub fn may_split(&self) -> bool {
        self.compression == Compression::None
            && self.options.encoding.is_none_or(|given| given == encoding_rs::UTF_8)
    }

    /// The format's own delimiter.
    pub(crate) fn usual_delimiter(&self) -> u8 {
        if self.format == Format::Csv { b',' } else { b'\t' }
    }

    /// CSV has a header unless the URL says otherwise; TSV and text have none.
    pub(crate) fn has_header(&self) -> bool {
        self.options.header.unwrap_or(self.format == Format::Csv)
    }
}

/// The compression that `path` names, and the extension before that.
fn extensions(path: &str) -> (Option<Compression>, Option<&str>) {
    let name = path.rsplit_once('/').map_or(path, |(_, name)| name);
    let mut last_first =
        name.split_once('.').into_iter().flat_map(|(_, extensions)| extensions.rsplit('.')).peekable();
    let compression = last_first.peek().and_then(|last| find(Compression::NAMES, last));
    (compression, last_first.nth(usize::from(compression.is_some())))
}

fn find<T: Copy>(names: &[(&str, T)], name: &str) -> Option<T> {
    names.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, found)| *found)
}

fn is_unsupported(extension: &str) -> bool {
    UNSUPPORTED.iter().any(|known| known.eq_ignore_ascii_case(extension))
}

fn parse_encoding(label: &str) -> Result<&'static Encoding, String> {
    // The standard takes ASCII to mean Windows-1252, which would let other bytes through.
    let is_ascii = label.to_ascii_lowercase().contains("ascii");
    Encoding::for_label_no_replacement(label.as_bytes()).filter(|_| !is_ascii).ok_or_else(|| {
        "name an encoding of the WHATWG standard, such as utf-8, utf-16le, gbk, big5, shift_jis, euc-kr or latin1".into()
    })
}

fn parse_delimiter(text: &str) -> Result<u8, String> {
    match text.to_ascii_lowercase().as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        b"comma" => Ok(b','),
        b"semicolon" => Ok(b';'),
        b"pipe" => Ok(b'|'),
        &[byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n.+-\\".contains(&byte) => Ok(byte),
        _ => Err("give tab, space, or one ASCII sign that is no quote, backslash or part of a number".into()),
    }
}
