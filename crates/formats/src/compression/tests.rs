use std::io::{self, Cursor, Read};

use fastrand::Rng;

use super::{Compression, Compressor, Decompressor};

const CODECS: [Compression; 6] = {
    use Compression::*;
    [Gzip, Bzip2, Zstd, Deflate, Snappy, Lz4]
};
const LIMIT: usize = 1 << 20;

fn compress(codec: Compression, plain: &[u8]) -> Vec<u8> {
    Compressor::new(codec).unwrap().compress(plain).unwrap().to_vec()
}

fn stream(codec: Compression, stored: &[u8]) -> io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    codec.decompress(Box::new(Cursor::new(stored.to_vec())), LIMIT)?.read_to_end(&mut plain).map(|_| plain)
}

fn random_bytes(rng: &mut Rng, len: usize) -> Vec<u8> {
    let greatest = rng.choice([0, 3, 255]).unwrap();
    (0..len).map(|_| rng.u8(..=greatest)).collect()
}

#[test]
fn members_read_back_alone_and_joined() {
    for codec in CODECS {
        let (mut rng, mut compressor) = (Rng::with_seed(1), Compressor::new(codec).unwrap());
        let (mut decompressor, mut buffer) = (Decompressor::default(), Vec::new());
        let (mut all_plain, mut all_stored) = (Vec::new(), Vec::new());
        for len in [0, 1, 400_000, 0, 192 << 10, 17, 4096, 0] {
            let plain = random_bytes(&mut rng, len);
            let stored = compressor.compress(&plain).unwrap();
            let mut unpack = |limit| {
                decompressor.decompress(codec, stored, &mut buffer, limit).unwrap().map(<[u8]>::to_vec)
            };
            assert!(len == 0 || unpack(len / 2).is_none(), "{codec:?}, {len} bytes");
            assert!(unpack(len).unwrap() == plain, "{codec:?}, {len} bytes");
            all_plain.extend_from_slice(&plain);
            all_stored.extend(stored);
        }
        assert!(stream(codec, &all_stored).unwrap() == all_plain, "{codec:?}");
    }
}

#[test]
fn a_member_that_is_cut_anywhere_is_an_error() {
    for codec in CODECS {
        let stored = compress(codec, "a line of text\n".repeat(20).as_bytes());
        for len in 1..stored.len() {
            assert!(stream(codec, &stored[..len]).is_err(), "{codec:?} at {len}");
            let (mut decompressor, mut buffer) = (Decompressor::default(), Vec::new());
            assert!(decompressor.decompress(codec, &stored[..len], &mut buffer, LIMIT).is_err());
        }
    }
}

#[test]
fn damage_is_an_error_or_leaves_the_length_and_any_checksum_right() {
    let mut rng = Rng::with_seed(2);
    for codec in [Compression::Deflate, Compression::Snappy, Compression::Lz4] {
        for _ in 0..1000 {
            let plain = random_bytes(&mut rng, 300);
            let mut stored = compress(codec, &plain);
            let at = rng.usize(..stored.len());
            stored[at] ^= rng.u8(1..);
            if let Ok(read) = stream(codec, &stored) {
                assert_eq!(read.len(), plain.len(), "{codec:?} at {at}");
                assert!(codec != Compression::Deflate || read == plain);
            }
        }
    }
}

#[test]
fn a_block_may_have_several_chunks_and_data_may_follow_an_end_mark() {
    for codec in [Compression::Snappy, Compression::Lz4] {
        let chunk = |plain: &[u8]| compress(codec, plain).split_off(4);
        let stored = [vec![0, 0, 0, 5], chunk(b"ab"), chunk(b"cde"), vec![0; 4], compress(codec, b"f")];
        assert_eq!(stream(codec, &stored.concat()).unwrap(), b"abcdef");
        assert!(stream(codec, &stored[..2].concat()).is_err());
        let error = stream(codec, &[0x7F; 20]).unwrap_err().to_string();
        assert!(error.contains("claims 2139062143 bytes"), "{error}");
    }
}
