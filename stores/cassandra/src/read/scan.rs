//! The pages of a statement, over a range of tokens or all at once.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};
use std::pin::Pin;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use futures_util::future::{FutureExt, LocalBoxFuture, MaybeDone, maybe_done};
use quern_core::{Error, Result};
use scylla::response::PagingState;
use scylla::response::query_result::QueryRowsResult;
use scylla::statement::prepared::PreparedStatement;

use crate::cluster::{Cluster, with_rows};
use crate::failure::persist;
use crate::ring::{self, Position};
use crate::write::Values;

const PAGE_ROWS: i32 = 5000;
const PAGE_BYTES: usize = 2 << 20;
/// Until a page has shown how large the rows are.
const FIRST_PAGE_ROWS: i32 = 16;
/// The most ranges that one scan reads side by side.
const LANES: usize = 4;

/// How many rows to ask for. The scans of an input share it.
pub struct PageSize {
    most: i32,
    next: AtomicI32,
    /// Below the last size that failed. It creeps up again.
    ceiling: AtomicI32,
}

impl PageSize {
    pub fn new(most: Option<i32>) -> Self {
        let most = most.unwrap_or(PAGE_ROWS);
        Self { most, next: AtomicI32::new(most.min(FIRST_PAGE_ROWS)), ceiling: AtomicI32::new(most) }
    }

    /// After so many tries at a page have failed.
    fn rows(&self, failed: u32) -> i32 {
        (self.next.load(Relaxed) >> (2 * failed)).max(1)
    }

    fn learn(&self, asked: i32, failed: u32, rows: usize, bytes: usize) {
        let ceiling = self.ceiling.load(Relaxed);
        let ceiling = if failed > 0 { asked } else { ceiling.saturating_add(ceiling / 8 + 1).min(self.most) };
        self.ceiling.store(ceiling, Relaxed);
        // A few rows say little of those to come, and none say nothing.
        let by_bytes = (PAGE_BYTES / (bytes / rows.max(1)).max(1)).min((8 * rows).max(asked as usize));
        self.next.store(by_bytes.clamp(1, ceiling as usize) as i32, Relaxed);
    }
}

struct Cursor {
    tokens: Option<Range<Position>>,
    state: PagingState,
}

type Fetched = Result<(QueryRowsResult, Option<Cursor>)>;

pub struct Scan<'a> {
    cluster: &'a Cluster,
    statement: PreparedStatement,
    page_size: &'a PageSize,
    lanes: usize,
    waiting: VecDeque<Cursor>,
    under_way: VecDeque<MaybeDone<LocalBoxFuture<'a, Fetched>>>,
}

impl<'a> Scan<'a> {
    /// `tokens` are for a statement with the two markers. Unless it `is_ordered`, pages of several ranges take turns.
    pub fn new(
        cluster: &'a Cluster,
        statement: PreparedStatement,
        tokens: Option<Range<Position>>,
        page_size: &'a PageSize,
        is_ordered: bool,
    ) -> Self {
        let lanes = if is_ordered { 1 } else { (cluster.ring.node_count() + 1).min(LANES) };
        let pieces = |tokens| ring::divide(tokens, lanes as u64).flat_map(|lane| cluster.ring.by_owner(lane));
        let ranges = tokens.map_or_else(|| vec![None], |tokens| pieces(tokens).map(Some).collect());
        let waiting =
            ranges.into_iter().map(|tokens| Cursor { tokens, state: PagingState::start() }).collect();
        Self { cluster, statement, page_size, lanes, waiting, under_way: VecDeque::new() }
    }

    /// It may have no rows. The next is asked for before this returns.
    pub fn next_page(&mut self) -> Result<Option<QueryRowsResult>> {
        let network = self.cluster.network;
        network.wait(async {
            self.ask();
            let Some(mut first) = self.under_way.pop_front() else { return Ok(None) };
            (&mut first).await;
            let Some((page, rest)) = Pin::new(&mut first).take_output().transpose()? else { return Ok(None) };
            rest.into_iter().for_each(|cursor| self.waiting.push_front(cursor));
            self.ask();
            Ok(Some(page))
        })
    }

    fn ask(&mut self) {
        while self.under_way.len() < self.lanes
            && let Some(cursor) = self.waiting.pop_front()
        {
            let mut page =
                maybe_done(fetch(self.cluster, self.statement.clone(), cursor, self.page_size).boxed_local());
            // The first poll hands the request to the network's threads.
            (&mut page).now_or_never();
            self.under_way.push_back(page);
        }
    }
}

async fn fetch(
    cluster: &Cluster,
    mut statement: PreparedStatement,
    cursor: Cursor,
    page_size: &PageSize,
) -> Fetched {
    let Cursor { tokens, state } = cursor;
    let bounds = cluster.ring.partitioner.zip(tokens.as_ref()).map(|(it, tokens)| (it, it.bounds(tokens)));
    let encoded =
        Vec::from_iter(bounds.iter().flat_map(|(it, bounds)| bounds.iter().map(|token| it.encode(token))));
    let mut asked = (0, 0);
    let ask = async |failed| {
        asked = (page_size.rows(failed), failed);
        statement.set_page_size(asked.0);
        let start = tokens.as_ref().map_or(0, |tokens| tokens.start);
        statement.set_load_balancing_policy(Some(cluster.ring.route(start, failed)));
        let values = Values(encoded.iter().map(|token| Some(Some(&token[..]))));
        cluster.session.execute_single_page(&statement, values, state.clone()).await
    };
    let (page, next) = persist(ask).await.map_err(|failure| match &bounds {
        Some((_, [after, last])) if failure.may_pass() => {
            Error::new(format!("the tokens after {after} up to {last}: {}", Error::from(failure)))
        }
        _ => failure.into(),
    })?;
    let page = with_rows(page)?;
    page_size.learn(asked.0, asked.1, page.rows_num(), page.rows_bytes_size());
    // A page may be short or empty, so only the lack of a state is the end.
    Ok(match next.into_paging_control_flow() {
        ControlFlow::Continue(state) => (page, Some(Cursor { tokens, state })),
        ControlFlow::Break(()) => (page, None),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_grow_to_their_limit_in_rows_or_bytes_and_shrink_after_a_failure() {
        let settled = |size: &PageSize, row_bytes: usize| {
            for _ in 0..200 {
                let rows = size.rows(0);
                size.learn(rows, 0, rows as usize, rows as usize * row_bytes);
            }
            size.rows(0)
        };
        let size = PageSize::new(None);
        assert_eq!([settled(&size, 1 << 20), settled(&size, 9 << 20), settled(&size, 50)], [2, 1, 5000]);
        size.learn(size.rows(2), 2, 312, 312 * 50);
        assert_eq!([size.rows(0), size.rows(10), settled(&size, 50)], [312, 1, 5000]);
        assert_eq!(settled(&PageSize::new(Some(3)), 50), 3);
    }
}
