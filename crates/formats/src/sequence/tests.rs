use std::io;

use fastrand::Rng;
use quern_core::{Result, Url};

use super::cursor::{Cursor, Flaw, put_vint};
use crate::{Decoder, Encoder, FileOptions, Input, Piece, Reader, Shape};

type Row = (u32, String);

const OPTIONS: [&str; 5] = [
    "compression=none",
    "compression=snappy",
    "compression=deflate",
    "compression=lz4&compression_type=record",
    "compression=zstd&compression_type=record",
];

/// A file of `rows`, joined from parts of a few each so that it has many sync marks.
fn file(options: &str, rows: &[Row], rng: &mut Rng) -> Vec<u8> {
    let options = FileOptions::parse(&Url::parse(&format!("a.seq?{options}")).unwrap()).unwrap();
    let (job, mut bytes) = (rng.u64(..), Vec::new());
    for part in rows.chunks(rng.usize(1..6)) {
        let mut encoder = Encoder::in_job(&options.for_file("a.seq").unwrap(), job).unwrap();
        part.iter().for_each(|row| _ = encoder.push(row).unwrap());
        if bytes.is_empty() {
            bytes = encoder.preamble().unwrap().bytes;
        }
        encoder.flush(|chunk| Ok(io::Write::write_all(&mut bytes, chunk)?)).unwrap();
    }
    bytes
}

fn random_rows(rng: &mut Rng) -> Vec<Row> {
    (0..rng.u32(1..30)).map(|number| (number, "é".repeat(rng.usize(..80)))).collect()
}

/// The rows of a file that was `len` bytes long when it was cut, and the bytes reported.
fn read(bytes: &[u8], len: usize, piece_bytes: usize) -> Result<(Vec<Row>, u64)> {
    let (mut decoder, mut rows, mut reported) = (Decoder::default(), Vec::new(), 0);
    for start in (0..len).step_by(piece_bytes) {
        let bytes = bytes.to_vec();
        let input = Input {
            name: "a.seq".into(),
            open: Box::new(move |at| {
                Ok(Box::new(io::Cursor::new(bytes[bytes.len().min(at as usize)..].to_vec())))
            }),
            format: FileOptions::default().for_file("a.seq")?,
            shape: Shape::of::<Row>(),
            max_record_bytes: 1 << 20,
        };
        let range = start as u64..len.min(start + piece_bytes) as u64;
        let mut reader = Reader::piece(input, &Piece { bytes: range, starts_in_quotes: false })?;
        while let Some(block) = reader.next_block(&mut decoder.buffer)? {
            reported += block.stored_bytes;
            decoder.decode(&block, &mut |row: &Row| {
                rows.push(row.clone());
                Ok(())
            })?;
        }
    }
    Ok((rows, reported))
}

#[test]
fn vints_have_hadoops_bytes_and_read_back() {
    let encode = |number| {
        let mut bytes = Vec::new();
        put_vint(number, &mut bytes);
        bytes
    };
    let known: [&[u8]; 6] = [b"\x7F", b"\x8F\x80", b"\x8E\x01\0", b"\x90", b"\x87\x70", b"\x8D\x0F\x42\x40"];
    assert_eq!([127, 128, 256, -112, -113, 1_000_000].map(encode), known);
    let mut rng = Rng::with_seed(1);
    for number in (0..10_000).map(|_| rng.i64(..) >> rng.u32(..64)).chain([i64::MIN, i64::MAX]) {
        let bytes = encode(number);
        assert_eq!(Cursor(&bytes).vint(), Ok(number));
        assert_eq!(Cursor(&bytes[..bytes.len() - 1]).vint(), Err(Flaw::Short(1)));
    }
}

#[test]
fn pieces_of_any_size_give_each_record_and_byte_once() {
    let mut rng = Rng::with_seed(2);
    for options in OPTIONS.repeat(3) {
        let rows = random_rows(&mut rng);
        let bytes = file(options, &rows, &mut rng);
        for size in [1, 19, 20, 21, rng.usize(2..400), bytes.len()] {
            let expected = (rows.clone(), bytes.len() as u64);
            assert_eq!(read(&bytes, bytes.len(), size).unwrap(), expected, "{options} by {size}");
        }
    }
}

#[test]
fn a_cut_is_an_error_unless_it_is_between_entries() {
    let mut rng = Rng::with_seed(3);
    for options in OPTIONS {
        let rows: Vec<_> = (0..8).map(|number| (number, "text".to_owned())).collect();
        let bytes = file(options, &rows, &mut rng);
        let unseen: Vec<_> = (1..bytes.len()).filter_map(|len| read(&bytes[..len], len, 100).ok()).collect();
        // After the header, a record or a sync mark.
        assert!(unseen.len() <= rows.len() * 3 / 2, "{options}");
        assert!(unseen.iter().all(|(start, _)| rows.starts_with(start)), "{options}");
        for (_, len) in unseen {
            let error = read(&bytes[..len as usize], bytes.len(), 100).unwrap_err().to_string();
            assert!(error.contains("became shorter"), "{error}");
        }
    }
}

#[test]
fn a_damaged_byte_never_panics_or_loses_a_record_unseen() {
    let mut rng = Rng::with_seed(4);
    for options in OPTIONS.repeat(300) {
        let rows = random_rows(&mut rng);
        let mut bytes = file(options, &rows, &mut rng);
        let at = rng.usize(..bytes.len());
        bytes[at] ^= rng.u8(1..);
        match read(&bytes, bytes.len(), rng.usize(200..4000)) {
            Ok((read, _)) => assert_eq!(read.len(), rows.len(), "{options} at {at}"),
            Err(error) => {
                let error = error.to_string();
                assert!(error.contains("a.seq") && !error.contains("panicked"), "{error}");
            }
        }
    }
}
