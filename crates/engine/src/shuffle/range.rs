use super::Run;

/// The keys of one partition: from `start` up to but not including `end`.
pub struct KeyRange {
    pub start: Vec<u8>,
    pub end: Option<Vec<u8>>,
}

impl KeyRange {
    pub const ALL: Self = Self { start: Vec::new(), end: None };

    /// The keys that a partitioner sent to `partition`.
    pub fn numbered(partition: usize) -> Self {
        let prefix = |partition: usize| (partition as u32).to_be_bytes().to_vec();
        Self { start: prefix(partition), end: Some(prefix(partition + 1)) }
    }

    /// `count` ranges that cover all keys and hold about equal shares of `runs`.
    pub fn even<'a>(runs: impl Iterator<Item = &'a Run>, count: usize) -> Vec<Self> {
        let mut samples: Vec<(&[u8], u64)> = Vec::new();
        for run in runs {
            let ends = run.marks.iter().skip(1).map(|mark| mark.offset).chain([run.bytes()]);
            samples.extend(run.marks.iter().zip(ends).map(|(mark, end)| (&*mark.key, end - mark.offset)));
        }
        samples.sort_unstable();
        let total: u128 = samples.iter().map(|&(_, bytes)| u128::from(bytes)).sum();

        let mut starts: Vec<&[u8]> = vec![&[]];
        let mut before = 0;
        for &(key, bytes) in &samples {
            let reached = (before * count as u128 / total) as usize + 1;
            starts.resize(reached.max(starts.len()), key);
            before += u128::from(bytes);
        }
        starts.resize(count, samples.last().map_or(&[], |&(key, _)| key));
        let ends = starts[1..].iter().map(|start| Some(start.to_vec())).chain([None]);
        starts.iter().zip(ends).map(|(start, end)| Self { start: start.to_vec(), end }).collect()
    }
}
