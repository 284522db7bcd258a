//! `.snappy`, `.lz4` and `.deflate` on text.

use std::io::Write;

use crate::support::*;
use crate::{append_pairs, pairs};

#[test]
fn every_text_format_is_written_appended_to_and_read() {
    let dir = Dir::new();
    for codec in ["snappy", "lz4", "deflate"] {
        let files = ["txt", "csv?columns=k,v", "tsv", "jsonl"].map(|format| match format.split_once('?') {
            Some((format, options)) => format!("a.{format}.{codec}?{options}"),
            None => format!("a.{format}.{codec}"),
        });
        for name in files.into_iter().chain([format!("{codec}?compression={codec}")]) {
            for numbers in [0..0, 0..500, 500..501] {
                append_pairs(numbers, &dir.path(&name)).unwrap();
            }
            let path = dir.path(name.split('?').next().unwrap());
            assert_eq!(read_split::<(String, u64)>(&path, 100).unwrap(), pairs(0..501), "{name}");
        }
        assert!(dir.names(codec).contains(&format!("part-m-00000.{codec}")));
    }
}

#[test]
fn a_truncated_or_misnamed_file_is_an_error() {
    let dir = Dir::new();
    for name in ["a.snappy", "a.lz4", "a.deflate"] {
        write(&["ant", "bee"], &dir.path(name)).unwrap();
        let bytes = std::fs::read(dir.path(name)).unwrap();
        assert_fails(read::<String>(name, &bytes[..bytes.len() - 1]), &[name, "cut short"]);
        assert_fails(read::<String>(name, "plain text, misnamed"), &[name, "is it a complete"]);
    }
}

#[test]
fn the_codecs_own_frames_are_read_but_not_appended_to() {
    // What `printf 'ant\n' | lz4` prints.
    let lz4 = b"\x04\x22\x4D\x18\x64\x40\xA7\x04\x00\x00\x80\x61\x6E\x74\x0A\x00\x00\x00\x00\xAD\x84\x5F\xD0"
        .to_vec();
    let mut snappy = Vec::new();
    snap::write::FrameEncoder::new(&mut snappy).write_all(b"ant\n").unwrap();
    for (codec, frame) in [("lz4", lz4), ("snappy", snappy)] {
        let (dir, name) = (Dir::new(), format!("a.{codec}"));
        assert_eq!(read::<String>(&name, frame.repeat(2)).unwrap(), ["ant", "ant"]);
        assert_fails(read::<String>(&name, &frame[..frame.len() - 5]), &["is it a complete"]);
        assert_fails(read::<String>("a.dat", &frame), &[&format!("compression={codec}")]);
        assert_fails(append_pairs(0..1, &dir.file(&name, &frame)), &["own frames"]);
    }
}

#[test]
fn nothing_is_appended_after_an_end_mark() {
    let dir = Dir::new();
    append_pairs(0..1, &dir.file("a.snappy", [0; 4])).unwrap();
    append_pairs(0..1, &dir.path("new.snappy")).unwrap();
    let bytes = std::fs::read(dir.path("a.snappy")).unwrap();
    assert_eq!(bytes, std::fs::read(dir.path("new.snappy")).unwrap());
    assert_fails(append_pairs(1..2, &dir.file("b.snappy", [bytes, vec![0; 4]].concat())), &["end mark"]);
}
