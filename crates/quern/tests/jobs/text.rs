//! Lines, encodings and compression.

use std::io::{Read, Write};

use fastrand::Rng;
use quern::Runner;
use quern::prelude::*;

use crate::support::*;

fn compress(extension: &str, bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    match extension {
        "" => packed.write_all(bytes),
        ".gz" => flate2::write::GzEncoder::new(&mut packed, flate2::Compression::fast()).write_all(bytes),
        ".bz2" => bzip2::write::BzEncoder::new(&mut packed, bzip2::Compression::fast()).write_all(bytes),
        _ => zstd::stream::copy_encode(bytes, &mut packed, 1),
    }
    .unwrap();
    packed
}

#[test]
fn lf_crlf_and_cr_end_lines_at_every_split_size() {
    assert_eq!(read::<String>("a.txt", "a\r\nb\rc\nd").unwrap(), ["a", "b", "c", "d"]);
    assert_eq!(read::<String>("a.txt", "\u{feff}a\n\n\r\rb\r").unwrap(), ["a", "", "", "", "b"]);
    assert_eq!(read::<String>("a.txt", "\u{feff}").unwrap(), [""; 0]);
    assert_eq!(read::<String>("a.txt", "").unwrap(), [""; 0]);
}

#[test]
fn mixed_line_ends_give_each_record_once_plain_or_in_bzip2() {
    let records: Vec<_> = (1..=200_000).map(|n| format!("r{n:06}")).collect();
    let text: String =
        records.iter().zip(["\n", "\r\n", "\r"].iter().cycle()).flat_map(|(a, b)| [a, *b]).collect();
    let dir = Dir::new();
    for extension in ["", ".bz2"] {
        let path = dir.file(&format!("a.txt{extension}"), compress(extension, text.as_bytes()));
        for split_size in [4099, 300_001, u64::MAX] {
            assert!(read_split::<String>(&path, split_size).unwrap() == records, "{path} by {split_size}");
        }
    }
}

#[test]
fn random_text_splits_as_a_simple_reader_splits_it() {
    let dir = Dir::new();
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        // Now and then long enough that lines and CRLFs straddle blocks.
        let (pieces, long) =
            if seed % 20 == 0 { (400_000, "x".repeat(rng.usize(..600_000))) } else { (60, "xy".into()) };
        let mut text: String =
            (0..rng.usize(..pieces)).map(|_| ["\n", "\r", "\r\n", "a", "日", "\""][rng.usize(..6)]).collect();
        text.insert_str(text.floor_char_boundary(rng.usize(..=text.len())), &long);
        let expected: Vec<_> =
            text.replace("\r\n", "\n").replace('\r', "\n").lines().map(str::to_owned).collect();
        let split_size = rng.u64(1..=text.len() as u64 + 1).max(text.len() as u64 / 50);
        assert!(read_split::<String>(&dir.file("a", &text), split_size).unwrap() == expected, "seed {seed}");
    }
}

#[test]
fn every_member_of_a_compressed_file_is_read() {
    for extension in [".gz", ".bz2", ".zst"] {
        let members = [compress(extension, b"ant\nbe"), compress(extension, b"e\ncat\n")].concat();
        assert_eq!(read::<String>(&format!("x{extension}"), &members).unwrap(), ["ant", "bee", "cat"]);
        assert_fails(
            read::<String>(&format!("x{extension}"), &members[..members.len() - 3]),
            &["cannot read x."],
        );
        assert_fails(read::<String>(&format!("x{extension}"), "plain text, misnamed"), &["is it a complete"]);
    }
}

#[test]
fn small_splits_multiply_no_rows_and_skip_the_header_once() {
    let text: String =
        std::iter::once("id\n".to_owned()).chain((1..=1000).map(|n| format!("{n}\n"))).collect();
    let dir = Dir::new();
    for extension in ["", ".gz", ".bz2", ".zst"] {
        let ids = read_split::<u64>(
            &dir.file(&format!("a.csv{extension}"), compress(extension, text.as_bytes())),
            100,
        )
        .unwrap();
        assert_eq!((ids.len(), ids.iter().sum::<u64>()), (1000, 500_500));
    }
}

#[test]
fn other_tools_read_what_is_compressed_in_several_parts() {
    let dir = Dir::new();
    let text: String = (0..300_000).map(|n| format!("{n}\n")).collect();
    let input = dir.file("in.txt", &text);
    for name in ["out.txt.gz", "out.bz2", "out.zst"] {
        runner(copy::<str>, &input, &dir.path(name)).split_size(1_000_000).run().unwrap();
        let (file, mut unpacked) = (std::fs::File::open(dir.path(name)).unwrap(), String::new());
        match name {
            "out.bz2" => bzip2::read::MultiBzDecoder::new(file).read_to_string(&mut unpacked),
            "out.zst" => zstd::Decoder::new(file).unwrap().read_to_string(&mut unpacked),
            _ => flate2::read::MultiGzDecoder::new(file).read_to_string(&mut unpacked),
        }
        .unwrap();
        assert!(unpacked == text, "{name}");
    }
    runner(copy::<str>, &dir.file("empty.txt", ""), &dir.path("empty.gz")).run().unwrap();
    assert_eq!(read_split::<String>(&dir.path("empty.gz"), 1).unwrap(), [""; 0]);
}

#[test]
fn encodings_are_decoded() {
    assert_eq!(read::<String>("a.txt", b"\xFF\xFEa\0\n\0b\0\n\0").unwrap(), ["a", "b"]);
    assert_eq!(read::<String>("a.txt?encoding=utf-16be", b"\0a\0\n\xFF\xFD").unwrap(), ["a", "\u{FFFD}"]);
    assert_eq!(read::<String>("a.txt?encoding=latin1", b"n\xE9\nn\xE8\n").unwrap(), ["né", "nè"]);
    assert_eq!(read::<String>("a.txt?encoding=GBK", b"\xD6\xD0\xCE\xC4\n").unwrap(), ["中文"]);
    // The second byte of the first character is a backslash, and that of the second a pipe.
    assert_eq!(
        read::<(String, u8)>("a.txt?encoding=shift_jis&delimiter=|", b"\x95\x5C\x83\x7C|1\n").unwrap(),
        [("表ポ".into(), 1)]
    );
}

#[test]
fn invalid_bytes_name_the_file_the_line_and_the_option() {
    assert_fails(
        read::<String>("a.txt", b"ok\r\nok\rn\xE9\nn\xE8\n"),
        &["a.txt, line 3", "UTF-8", "encoding="],
    );
    assert_fails(
        read::<String>("a.txt?encoding=gbk", b"\xD6\xD0\n\xD6\n"),
        &["a.txt, line 2", "GBK", "encoding="],
    );
    assert_fails(read::<String>("a.txt", b"\xFF\xFEa\0\n\0b"), &["a.txt, line 2", "UTF-16LE"]);
    assert_fails(read::<String>("a.txt", b"\xFF\xFE\0\0a\0\0\0"), &["UTF-32"]);
    assert_fails(read::<String>("a.txt", b"a\0\n\0"), &["encoding=utf-16le"]);
    assert_fails(read::<String>("a.dat", compress(".gz", b"a")), &["compression=gzip"]);
    assert_fails(read::<String>("a.txt?encoding=klingon", "a"), &["encoding=klingon", "gbk"]);
}

#[test]
fn output_is_encoded_or_names_the_character_that_cannot_be() {
    let dir = Dir::new();
    let input = dir.file("in.txt", "中\n文\n");
    for (encoding, expected) in
        [("gbk", &b"\xD6\xD0\n\xCE\xC4\n"[..]), ("utf-16le", b"\xFF\xFE\x2D\x4E\n\0\x87\x65\n\0")]
    {
        let output = dir.path(&format!("{encoding}.txt"));
        runner(copy::<str>, &input, &format!("{output}?encoding={encoding}")).split_size(1).run().unwrap();
        assert_eq!(std::fs::read(output).unwrap(), expected);
    }
    assert_fails(
        runner(copy::<str>, &input, &dir.path("out.txt?encoding=latin1")).run(),
        &["in.txt, line 1", "\"中\""],
    );
    assert_fails(write(&["¥"], &dir.path("out.txt?encoding=shift_jis")), &["Shift_JIS has no \"¥\""]);
}

#[test]
fn a_line_over_the_limit_is_refused_with_its_number() {
    let dir = Dir::new();
    let input = dir.file("in.txt", format!("a\nb\n{}\n", "x".repeat(3 << 20)));
    let count = |memory| {
        Runner::new(|job: &Job| job.read::<str>("input").discard())
            .bind("input", &input)
            .threads(1)
            .memory(memory)
            .run()
    };
    assert_fails(count(32 << 20), &["in.txt, line 3", "2 MiB", "--memory"]);
    assert_eq!(count(64 << 20).unwrap().read.records, 3);
}
