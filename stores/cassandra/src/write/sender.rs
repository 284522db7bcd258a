//! Sends mutations in batches, each to the node that owns all its partitions.

use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use quern_core::{Error, Result};
use scylla::statement::batch::{Batch, BatchType};

use super::clock;
use super::mutations::{Mutation, Mutations, Row, Time};
use super::window::Window;
use crate::cluster::{Cluster, typed_rows, with_rows};
use crate::failure::{Failure, MAX_TRIES, persist};
use crate::ring::Position;

/// By default a server logs a warning for a batch of several partitions that is over either.
const MAX_PARTITIONS: usize = 10;
const MAX_SHARED_BYTES: usize = 5000;
/// A batch for one partition is one mutation, of which the server does not warn.
const MAX_PARTITION_BYTES: usize = 64 << 10;
/// A request is tried as it is, and then row by row.
const TRIES_OF_AN_ATTEMPT: i64 = 2 * MAX_TRIES as i64;
/// The most that a [list](Time::OfList) is written later than it should be.
const MAX_DELAY: i64 = 1000;

pub struct Sender {
    cluster: Arc<Cluster>,
    window: Window,
    attempt: u32,
}

/// With the row that the server refused, if it was one.
type Refusal = (Option<usize>, Error);

impl Sender {
    pub fn new(cluster: Arc<Cluster>, attempt: u32) -> Self {
        Self { window: Window::new(cluster.ring.node_count()), cluster, attempt }
    }

    /// Returns when all have been written.
    pub fn send(&self, mut mutations: Mutations) -> Result<(), Refusal> {
        let (mut rows, ring) = (std::mem::take(&mut mutations.rows), &self.cluster.ring);
        rows.sort_by_cached_key(|row| (ring.owner(row.position), row.position));
        let by_owner = rows.chunk_by(|a, b| ring.owner(a.position) == ring.owner(b.position));
        let mut requests = Vec::from_iter(by_owner.flat_map(|rows| batches(rows).into_iter().enumerate()));
        // The nodes take turns.
        requests.sort_by_key(|(turn, _)| *turn);
        let (mut requests, mut under_way) = (requests.into_iter(), FuturesUnordered::new());
        self.cluster.network.wait(async {
            loop {
                let room = self.window.size().saturating_sub(under_way.len());
                under_way.extend(requests.by_ref().take(room).map(|(_, rows)| self.write(&mutations, rows)));
                let Some(written) = under_way.next().await else { return Ok(()) };
                written?;
            }
        })
    }

    async fn write(&self, mutations: &Mutations, rows: &[Row]) -> Result<(), Refusal> {
        match self.request(mutations, rows, 0).await? {
            Err(failure) if failure.is_invalid() => {}
            outcome => return outcome.map_err(|failure| (None, failure.into())),
        }
        // The server does not say which row it refuses.
        for row in rows.chunks(1) {
            let outcome = Box::pin(self.request(mutations, row, MAX_TRIES)).await?;
            outcome.map_err(|failure| (failure.is_invalid().then_some(row[0].number), failure.into()))?;
        }
        Ok(())
    }

    async fn request(
        &self,
        mutations: &Mutations,
        rows: &[Row],
        earlier_tries: u32,
    ) -> Result<Result<(), Failure>, Refusal> {
        let (mut batch, mut chosen, position) =
            (Batch::new(BatchType::Unlogged), Vec::new(), rows[0].position);
        for mutation in rows.iter().flat_map(|row| &mutations.all[row.mutations.clone()]) {
            let is_there = mutation.probe.is_some()
                && Box::pin(self.is_there(mutations, mutation, position))
                    .await
                    .map_err(|error| (None, error))?;
            if !is_there {
                batch.append_statement(mutations.statements[mutation.statement].clone());
                chosen.push(mutation);
            }
        }
        let send = async |failed: u32| {
            let delay = i64::from(self.attempt) * TRIES_OF_AN_ATTEMPT + i64::from(earlier_tries + failed);
            let stamp = |mutation: &&Mutation| {
                let micros = match mutation.time {
                    Time::Now => clock::now(),
                    Time::OfList { newest, .. } if delay > 0 => newest.saturating_add(delay),
                    Time::At(at) | Time::OfList { at, .. } => at,
                };
                (micros.to_be_bytes(), mutation.ttl.map(i32::to_be_bytes))
            };
            let stamps = Vec::from_iter(chosen.iter().map(stamp));
            let values =
                chosen.iter().zip(&stamps).map(|(it, stamp)| mutations.values(it.slots.clone(), stamp));
            batch.set_load_balancing_policy(Some(self.cluster.ring.route(position, failed)));
            let (ticket, start) = (self.window.start(), Instant::now());
            let outcome = self.cluster.session.batch(&batch, Vec::from_iter(values)).await;
            self.window.end(ticket, outcome.is_err(), start.elapsed());
            outcome.map(drop)
        };
        Ok(if chosen.is_empty() { Ok(()) } else { persist(send).await })
    }

    /// Whether an earlier job has written the list that `mutation` is part of.
    async fn is_there(&self, mutations: &Mutations, mutation: &Mutation, position: Position) -> Result<bool> {
        let (Some((statement, key)), Time::OfList { newest, .. }) = (&mutation.probe, mutation.time) else {
            return Ok(false);
        };
        let mut statement = mutations.statements[*statement].clone();
        let ask = async |failed| {
            statement.set_load_balancing_policy(Some(self.cluster.ring.route(position, failed)));
            self.cluster
                .session
                .execute_unpaged(&statement, mutations.values(key.clone(), &([0; 8], None)))
                .await
        };
        let rows: Vec<(Option<Vec<i64>>,)> = typed_rows(&with_rows(persist(ask).await?)?)?;
        let mut times = rows.into_iter().flat_map(|(times,)| times).flatten();
        Ok(times.any(|time| (newest..=newest.saturating_add(MAX_DELAY)).contains(&time)))
    }
}

/// Cuts rows that are sorted by partition into requests.
fn batches(mut rows: &[Row]) -> Vec<&[Row]> {
    let mut batches = Vec::new();
    while let Some(first) = rows.first() {
        let (mut partitions, mut bytes) = (1, first.bytes);
        let fits = |[before, row]: &&[Row; 2]| {
            partitions += usize::from(row.position != before.position);
            bytes += row.bytes;
            partitions <= MAX_PARTITIONS
                && bytes <= if partitions == 1 { MAX_PARTITION_BYTES } else { MAX_SHARED_BYTES }
        };
        let (batch, rest) = rows.split_at(1 + rows.array_windows().take_while(fits).count());
        batches.push(batch);
        rows = rest;
    }
    batches
}
