//! Finds bytes 64 at a time, for text in which matches lie too close together for `memchr`.

use wide::u8x16;

/// The number of bytes that one mask covers.
pub const WINDOW: usize = 64;

/// A mask whose bit `i` is set when `window[i]` is one of `needles`.
#[inline(always)]
pub fn mask<const N: usize>(window: &[u8; WINDOW], needles: [u8; N]) -> u64 {
    let mut mask = 0;
    for (index, lane) in window.as_chunks::<16>().0.iter().enumerate() {
        mask |= u64::from(lane_mask(*lane, needles)) << (16 * index);
    }
    mask
}

/// As [`mask`], for fewer than 64 bytes. The bits past their end mean nothing.
#[inline(always)]
pub fn short_mask<const N: usize>(text: &[u8], needles: [u8; N]) -> u64 {
    let Some(last_lane) = text.len().checked_sub(16) else {
        return lane_mask(load_padded(text).to_le_bytes(), needles).into();
    };
    // Always four lanes, which overlap as much as they must: a loop of varying length would mispredict.
    [0, 16, 32, 48].into_iter().fold(0, |mask, at: usize| {
        let at = at.min(last_lane);
        mask | u64::from(text[at..].first_chunk().map_or(0, |lane| lane_mask(*lane, needles))) << at
    })
}

#[inline(always)]
fn lane_mask<const N: usize>(lane: [u8; 16], needles: [u8; N]) -> u32 {
    let lane = u8x16::from_array(lane);
    let mut found = u8x16::splat(0);
    for needle in needles {
        found |= lane.simd_eq(u8x16::splat(needle));
    }
    found.to_bitmask()
}

/// Whether `text`, which is usually short, holds any of `needles`.
#[inline(always)]
pub fn contains<const N: usize>(text: &[u8], needles: [u8; N]) -> bool {
    let Some(last) = text.last_chunk() else {
        return lane_mask(load_padded(text).to_le_bytes(), needles) & ((1 << text.len()) - 1) != 0;
    };
    text.as_chunks().0.iter().fold(lane_mask(*last, needles), |found, lane| found | lane_mask(*lane, needles))
        != 0
}

/// Replaces `positions` with the offset of every byte of `text` that is one of `needles`.
///
/// `text` must be shorter than 4 GiB, and no needle may be 0xFF, which pads the last window.
pub fn positions<const N: usize>(text: &[u8], needles: [u8; N], positions: &mut Vec<u32>) {
    positions.clear();
    let (windows, rest) = text.as_chunks::<WINDOW>();
    let mut last = [0xFF; WINDOW];
    last[..rest.len()].copy_from_slice(rest);
    let mut base = 0;
    for window in windows.iter().chain([&last]) {
        let mut found = mask(window, needles);
        let total = positions.len() + found.count_ones() as usize;
        // Four at a time whether or not there are four: a loop of varying length would mispredict.
        loop {
            positions.extend_from_slice(&std::array::from_fn::<u32, 4, _>(|_| {
                let offset = found.trailing_zeros();
                found &= found.wrapping_sub(1);
                base + offset
            }));
            if found == 0 {
                break;
            }
        }
        positions.truncate(total);
        base += WINDOW as u32;
    }
}

/// Up to 16 bytes as a little-endian number, with zeros past the end.
///
/// Words have unpredictable lengths, so this selects between overlapping loads and does not branch.
#[inline(always)]
pub fn load_padded(bytes: &[u8]) -> u128 {
    use std::hint::select_unpredictable as select;
    const ZEROS: &[u8] = &[0; 8];
    let len = bytes.len();
    if len >= 16 {
        return u128::from_le_bytes(*bytes.first_chunk().unwrap_or(&[0; 16]));
    }
    if len == 0 {
        return 0;
    }
    // One byte is loaded thrice, and of two the second twice. The mask drops what is too much.
    const UNDER_4: [u32; 16] = [0, 0xFF, 0xFFFF, 0xFF_FFFF, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    let under_4 = u32::from_le_bytes([bytes[0], bytes[len / 2], bytes[len - 1], 0]) & UNDER_4[len];

    let from_4 = select(len >= 4, bytes, &ZEROS[..4]);
    let from_4 = &from_4[..from_4.len().min(8)];
    let quad = |quad: Option<&[u8; 4]>| quad.map_or(0, |quad| u64::from(u32::from_le_bytes(*quad)));
    let low = u64::from(under_4)
        | quad(from_4.first_chunk())
        | quad(from_4.last_chunk()).wrapping_shl(8 * from_4.len() as u32 - 32);

    let from_9 = select(len > 8, bytes, ZEROS);
    let high = from_9.last_chunk().map_or(0, |tail| u64::from_le_bytes(*tail));
    u128::from(low) | u128::from(high.wrapping_shr(8 * (16 - len) as u32)) << 64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_agree_with_a_plain_loop() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut found = Vec::new();
        for len in 0..400 {
            let alphabet = rng.u8(2..40);
            let text: Vec<u8> = (0..len).map(|_| rng.u8(0..alphabet)).collect();
            positions(&text, [0, 1], &mut found);
            assert_eq!(contains(&text, [0, 1]), !found.is_empty());
            assert_eq!(found, Vec::from_iter((0..len).filter(|&at| text[at as usize] < 2)));
        }
    }

    #[test]
    fn padded_loads_agree_with_a_copy() {
        let bytes: Vec<u8> = (0..20).map(|n| 0xF0 - n * 7).collect();
        for len in 0..=20 {
            let mut expected = [0; 16];
            expected[..len.min(16)].copy_from_slice(&bytes[..len.min(16)]);
            assert_eq!(load_padded(&bytes[..len]).to_le_bytes(), expected, "{len} bytes");
        }
    }
}
