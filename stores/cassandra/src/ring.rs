//! Which node owns which tokens. The driver knows that for Murmur3 alone, so it is worked out here.
//!
//! Only the nodes of one datacenter count. The first of them at or after a token is a replica of it
//! under every replication strategy, and the next ones are likely to be.

use std::ops::Range;
use std::sync::Arc;

use md5::{Digest, Md5};
use num_bigint::BigInt;
use quern_core::{Error, Result, nearest};
use scylla::client::session::Session;
use scylla::cluster::{ClusterState, Node, NodeRef};
use scylla::policies::load_balancing::{FallbackPlan, LoadBalancingPolicy, RoutingInfo};
use scylla::routing::Shard;
use scylla::routing::partitioner::{Murmur3Partitioner, Partitioner as _, PartitionerHasher};
use scylla::statement::{Consistency, Statement};
use scylla::value::CqlValue;

use crate::cluster::{typed_rows, with_rows};
use crate::failure::persist;

/// A request is offered to so many nodes, in the order of the ring.
const CANDIDATES: usize = 5;
const USUAL_REPLICAS: usize = 3;

/// A token, counted from the least that a key can have. Those of RandomPartitioner fit no `i128`.
pub type Position = u128;

#[derive(Clone, Copy, PartialEq)]
pub enum Partitioner {
    Murmur3,
    Random,
}

impl Partitioner {
    /// The token that is less than every key's.
    fn before_all(self) -> BigInt {
        if self == Self::Murmur3 { i64::MIN.into() } else { (-1).into() }
    }

    pub fn all(self) -> Range<Position> {
        if self == Self::Murmur3 { 0..u64::MAX.into() } else { 0..(1 << 127) + 1 }
    }

    /// What `token(key) >` and `token(key) <=` compare to, so as to give the keys of `range`.
    pub fn bounds(self, range: &Range<Position>) -> [BigInt; 2] {
        [range.start, range.end].map(|position| self.before_all() + position)
    }

    /// A token as a statement's value.
    pub fn encode(self, token: &BigInt) -> Vec<u8> {
        match i64::try_from(token) {
            Ok(token) if self == Self::Murmur3 => token.to_be_bytes().into(),
            _ => token.to_signed_bytes_be(),
        }
    }

    /// That of a partition key, whose columns are joined as the server joins them.
    #[inline]
    pub fn position(self, key: &[u8]) -> Position {
        if self == Self::Random {
            return i128::from_be_bytes(Md5::digest(key).into()).unsigned_abs();
        }
        let mut hasher = Murmur3Partitioner.build_hasher();
        hasher.write(key);
        hasher.finish().value().abs_diff(i64::MIN + 1).into()
    }
}

pub struct Ring {
    /// `None` for one that orders keys by their bytes.
    pub partitioner: Option<Partitioner>,
    nodes: Vec<Arc<Node>>,
    /// In order, the position after the last of a range, and the range's owner.
    ends: Vec<(Position, usize)>,
}

type Peer = (Option<CqlValue>, Option<Vec<String>>);

impl Ring {
    pub async fn fetch(session: &Session, datacenter: Option<&str>) -> Result<Self> {
        let state = session.get_cluster_state();
        let nodes = nodes_of(state.get_nodes_info(), datacenter)?;
        // A node's peers are all but itself, so one node must answer all three.
        let ask = async |failed: u32| {
            let is_up = |node: &&Arc<Node>| node.is_connected();
            let node = nodes.iter().filter(is_up).cycle().nth(failed as usize).unwrap_or(&nodes[0]);
            let select = |what: &str| {
                let mut statement = Statement::new(format!("SELECT {what}"));
                statement.set_consistency(Consistency::One);
                statement.set_load_balancing_policy(Some(Arc::new(Route(vec![node.clone()]))));
                session.query_unpaged(statement, ())
            };
            let tables = [
                "partitioner FROM system.local",
                "host_id, tokens FROM system.local",
                "host_id, tokens FROM system.peers",
            ];
            let [partitioner, local, peers] = tables.map(select);
            futures_util::future::try_join3(partitioner, local, peers).await
        };
        let (partitioner, local, peers) = persist(ask).await?;
        let partitioner = match typed_rows::<(String,)>(&with_rows(partitioner)?)?.first() {
            Some((name,)) if name.ends_with("Murmur3Partitioner") => Some(Partitioner::Murmur3),
            Some((name,)) if name.ends_with("RandomPartitioner") => Some(Partitioner::Random),
            _ => None,
        };
        let mut ends = Vec::new();
        for (id, tokens) in
            [typed_rows::<Peer>(&with_rows(local)?)?, typed_rows(&with_rows(peers)?)?].concat()
        {
            let id = id.and_then(|id| id.as_uuid());
            let Some(owner) = nodes.iter().position(|node| Some(node.host_id) == id) else { continue };
            let end =
                |token: String| (token.parse::<BigInt>().ok()? - partitioner?.before_all()).try_into().ok();
            ends.extend(tokens.into_iter().flatten().filter_map(end).map(|end| (end, owner)));
        }
        if ends.is_empty() {
            ends.extend((0..nodes.len()).map(|owner| (0, owner)));
        }
        ends.sort_unstable();
        Ok(Self { partitioner, nodes, ends })
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    fn owners_from(&self, position: Position) -> impl Iterator<Item = usize> {
        let (before, after) = self.ends.split_at(self.ends.partition_point(|(end, _)| *end <= position));
        after.iter().chain(before).map(|(_, owner)| *owner)
    }

    /// A number for the first replica of `position`.
    #[inline]
    pub fn owner(&self, position: Position) -> usize {
        self.owners_from(position).next().unwrap_or(0)
    }

    /// `range` in pieces that have one owner each.
    pub fn by_owner(&self, range: Range<Position>) -> Vec<Range<Position>> {
        let inside = self.ends.iter().filter(|(end, _)| (range.start + 1..range.end).contains(end));
        let cuts = inside.filter(|(end, owner)| self.owner(*end) != *owner).map(|(end, _)| *end);
        let cuts = Vec::from_iter([range.start].into_iter().chain(cuts).chain([range.end]));
        cuts.array_windows().map(|&[start, end]| start..end).filter(|piece| !piece.is_empty()).collect()
    }

    /// The nodes to ask about `position`. After a failure another comes first.
    pub fn route(&self, position: Position, failed: u32) -> Arc<dyn LoadBalancingPolicy> {
        let mut owners = Vec::new();
        for owner in self.owners_from(position) {
            if !owners.contains(&owner) {
                owners.push(owner);
            }
            if owners.len() == self.nodes.len().min(CANDIDATES) {
                break;
            }
        }
        let turns = failed as usize % owners.len().clamp(1, USUAL_REPLICAS);
        owners.rotate_left(turns);
        Arc::new(Route(owners.into_iter().map(|owner| self.nodes[owner].clone()).collect()))
    }
}

fn nodes_of(all: &[Arc<Node>], datacenter: Option<&str>) -> Result<Vec<Arc<Node>>> {
    let mut names = Vec::from_iter(all.iter().filter_map(|node| node.datacenter.as_deref()));
    names.sort_unstable();
    names.dedup();
    if datacenter.is_none() && names.len() > 1 {
        return Err(Error::new(format!(
            "it has the datacenters {}; choose one with `datacenter`",
            names.join(", ")
        )));
    }
    let is_chosen = |node: &&Arc<Node>| datacenter.is_none() || node.datacenter.as_deref() == datacenter;
    let (nodes, name) =
        (Vec::from_iter(all.iter().filter(is_chosen).cloned()), datacenter.unwrap_or_default());
    if nodes.is_empty() {
        return Err(Error::new(format!("there is no datacenter `{name}`; {}", nearest(name, &names))));
    }
    Ok(nodes)
}

/// The driver takes the first of these to which it has a connection.
#[derive(Debug)]
struct Route(Vec<Arc<Node>>);

impl LoadBalancingPolicy for Route {
    fn pick<'a>(&'a self, _: &'a RoutingInfo, _: &'a ClusterState) -> Option<(NodeRef<'a>, Option<Shard>)> {
        self.0.iter().find(|node| node.is_connected()).map(|node| (node, None))
    }

    fn fallback<'a>(&'a self, _: &'a RoutingInfo, _: &'a ClusterState) -> FallbackPlan<'a> {
        Box::new(self.0.iter().map(|node| (node, None)))
    }

    fn name(&self) -> String {
        "ring order".to_owned()
    }
}

/// `range` in `count` pieces of about one size, or fewer if it has fewer tokens.
pub fn divide(range: Range<Position>, count: u64) -> impl Iterator<Item = Range<Position>> {
    let step = (range.end - range.start).div_ceil(count.max(1).into());
    let starts = (0..count.max(1)).map(move |index| range.start + step * Position::from(index));
    starts
        .take_while(move |start| *start < range.end)
        .map(move |start| start..start + step.min(range.end - start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cover_the_ring_once_and_have_one_owner_each() {
        let mut rng = fastrand::Rng::with_seed(8);
        for partitioner in [Partitioner::Murmur3, Partitioner::Random].repeat(100) {
            let all = partitioner.all();
            let mut ends = vec![(if rng.bool() { 0 } else { all.end }, 0)];
            ends.extend((0..rng.usize(..20)).map(|_| (rng.u128(all.clone()), rng.usize(..3))));
            ends.sort_unstable();
            let (ring, mut next) =
                (Ring { partitioner: Some(partitioner), nodes: Vec::new(), ends }, all.start);
            for piece in divide(all.clone(), rng.u64(1..50)).flat_map(|range| ring.by_owner(range)) {
                assert_eq!((piece.start, ring.owner(piece.start)), (next, ring.owner(piece.end - 1)));
                next = piece.end;
            }
            assert_eq!(next, all.end);
        }
    }

    #[test]
    fn a_key_has_the_token_that_the_server_gives_it() {
        for (partitioner, token) in [
            (Partitioner::Murmur3, "-4069959284402364209"),
            (Partitioner::Random, "19580090105725936846312850328329299579"),
        ] {
            let position = partitioner.position(&1i32.to_be_bytes());
            assert_eq!(partitioner.bounds(&(position..position + 1))[1].to_string(), token);
        }
    }
}
