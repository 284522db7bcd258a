//! The shuffle against a `BTreeMap`, on random pairs.

use std::collections::BTreeMap;
use std::io::{Seek, SeekFrom, Write};

use fastrand::Rng;
use quern_core::value;

use super::*;
use crate::Settings;

type Pairs = Vec<(Vec<u8>, u64)>;
type Grouped = Vec<(Vec<u8>, Vec<u64>)>;

/// Keys around every length at which the code changes course, with shared prefixes and zeros.
fn random_pairs(rng: &mut Rng) -> Pairs {
    let count = rng.choice([0, 1, 40, 3000, 12_000]).unwrap();
    let prefixes =
        [0, 1, 9, 10, 14, 15, 21, 253, 600].map(|len| vec![rng.choice([0, b'p', 255]).unwrap(); len]);
    let (prefix_count, suffix_len) = (rng.usize(1..=prefixes.len()), rng.usize(1..8));
    let first_prefix = rng.usize(..=prefixes.len() - prefix_count);
    let pair = |_| {
        let mut key = prefixes[first_prefix + rng.usize(..prefix_count)].clone();
        key.extend((0..rng.usize(..suffix_len)).map(|_| rng.choice([0, 1, b'p', 255]).unwrap()));
        (key, rng.u64(..1000))
    };
    (0..count).map(pair).collect()
}

fn shuffle(starved: bool, partitioner: Option<Partitioner>) -> Arc<Shuffle> {
    let scratch = Scratch::new(&Settings { starved, ..Settings::default() }, Arc::default());
    Arc::new(Shuffle::new(&Arc::new(scratch), partitioner))
}

fn collect(pairs: &[(Vec<u8>, u64)], mut collector: Box<dyn Collector<u64>>) {
    let mut batch = Batch::new();
    for (key, value) in pairs {
        if batch.push(key, *value) {
            collector.absorb(&mut batch).unwrap();
            batch.clear();
        }
    }
    collector.absorb(&mut batch).unwrap();
    collector.close().unwrap();
}

fn read(shuffle: &Shuffle, runs: &[Run], ranges: &[KeyRange]) -> Result<Grouped> {
    let mut grouped = Vec::new();
    for range in ranges {
        let mut groups = shuffle.groups(runs, range)?;
        while groups.next_key()? {
            let values =
                std::iter::from_fn(|| groups.next_value(value::decode).transpose()).collect::<Result<_>>()?;
            grouped.push((groups.key().to_vec(), values));
        }
    }
    Ok(grouped)
}

fn expected(pairs: &Pairs) -> Grouped {
    let mut grouped = BTreeMap::<_, Vec<u64>>::new();
    pairs.iter().for_each(|(key, value)| grouped.entry(key.clone()).or_default().push(*value));
    grouped.values_mut().for_each(|values| values.sort_by_key(|value| value::to_bytes(value).unwrap()));
    grouped.into_iter().collect()
}

#[test]
fn buffers_and_tables_group_as_a_map_does_under_any_budget() {
    let sums = |grouped: Grouped| {
        Vec::from_iter(grouped.into_iter().map(|(key, all)| (key, all.iter().sum::<u64>())))
    };
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let pairs = random_pairs(&mut rng);
        let quota = rng.choice([0, 100_000, usize::MAX]).unwrap();
        let (buffered, combined) = (shuffle(rng.bool(), None), shuffle(rng.bool(), None));
        for share in pairs.chunks(rng.usize(1000..20_000)) {
            collect(share, Box::new(Buffer::new(&buffered, quota, None)));
            let add = Arc::new(|total: &mut u64, value| {
                *total += value;
                Ok(())
            });
            collect(share, Box::new(Table::<Vec<u8>, _, _>::new(&combined, quota, add)));
        }
        let partitions = rng.usize(1..9);
        let read_all = |shuffle: &Shuffle| {
            let runs = shuffle.take_runs(2).unwrap();
            let ranges = KeyRange::even(runs.iter(), partitions);
            assert_eq!(ranges.len(), partitions);
            read(shuffle, &runs, &ranges).unwrap()
        };
        assert!(read_all(&buffered) == expected(&pairs), "seed {seed}");
        assert!(sums(read_all(&combined)) == sums(expected(&pairs)), "seed {seed}");
    }
}

#[test]
fn blocks_carry_each_partition_to_another_shuffle() {
    for seed in 0..30 {
        let pairs = random_pairs(&mut Rng::with_seed(seed));
        let partitioner = Partitioner::hash(3);
        let receivers = [(); 3].map(|()| shuffle(true, Some(partitioner.clone())));
        let mut inboxes = receivers.each_ref().map(Inbox::new);
        for share in pairs.chunks(2500) {
            let sender = shuffle(false, Some(partitioner.clone()));
            collect(share, Box::new(Buffer::new(&sender, 50_000, None)));
            sender.send(1, &mut |partition, block| inboxes[partition].push_block(block)).unwrap();
            inboxes.iter_mut().for_each(|inbox| inbox.end_sender().unwrap());
        }
        for (partition, (inbox, receiver)) in inboxes.into_iter().zip(receivers).enumerate() {
            inbox.close().unwrap();
            let got = read(&receiver, &receiver.take_runs(1).unwrap(), &[KeyRange::numbered(partition)]);
            let mut wanted = expected(&pairs);
            wanted.retain(|(key, _)| (partitioner.choose)(key).unwrap() == partition);
            assert!(got.unwrap() == wanted, "seed {seed}");
        }
    }
}

#[test]
fn ranges_are_even() {
    let pairs: Pairs = (0..100_000u64).map(|n| ((n * n).to_be_bytes().to_vec(), 0)).collect();
    let shuffle = shuffle(false, None);
    pairs.chunks(30_000).for_each(|share| collect(share, Box::new(Buffer::new(&shuffle, usize::MAX, None))));
    let runs = shuffle.take_runs(1).unwrap();
    for range in KeyRange::even(runs.iter(), 4) {
        assert!((24_000..26_000).contains(&read(&shuffle, &runs, &[range]).unwrap().len()));
    }
}

#[test]
fn any_damaged_byte_of_a_spill_is_an_error() {
    let pairs: Pairs = (0..10).map(|n| (vec![n], 1)).collect();
    for damaged in 0..48 {
        let shuffle = shuffle(true, None);
        collect(&pairs, Box::new(Buffer::new(&shuffle, usize::MAX, None)));
        let runs = shuffle.take_runs(1).unwrap();
        assert_eq!(runs[0].bytes(), 48);
        let mut byte = [0];
        runs[0].file.read(damaged, &mut byte).unwrap();
        let mut file = runs[0].file.file.get().unwrap();
        file.seek(SeekFrom::Start(damaged)).unwrap();
        file.write_all(&[byte[0] ^ 0x20]).unwrap();
        let error = read(&shuffle, &runs, &KeyRange::even(runs.iter(), 1)).unwrap_err();
        assert!(error.to_string().contains("checksum is wrong"), "byte {damaged}: {error}");
    }
}

#[test]
fn reading_ranges_in_any_order_frees_most_of_the_memory() {
    let pairs: Pairs = (0..200_000u32).map(|n| (n.to_be_bytes().repeat(50), 0)).collect();
    for order in [[0, 1, 2], [2, 1, 0], [1, 0, 2]] {
        let shuffle = shuffle(false, None);
        collect(&pairs, Box::new(Buffer::new(&shuffle, usize::MAX, None)));
        let runs = shuffle.take_runs(1).unwrap();
        let ranges = KeyRange::even(runs.iter(), 3);
        let keys = order.map(|at| read(&shuffle, &runs, &ranges[at..=at]).unwrap().len());
        assert_eq!(keys.iter().sum::<usize>(), pairs.len());
        let all_but_half = shuffle.scratch.limits.run_bytes - runs[0].bytes() as usize / 2;
        assert!(shuffle.scratch.pool.reservation().try_grow(all_but_half));
    }
}
