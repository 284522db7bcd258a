//! Three nodes with three replicas. These kill nodes, so they take turns.

use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use quern::Runner;
use quern::prelude::*;
use quern_testkit::Server;

use super::{Keyspace, lines};

const CLUSTER: &str = "cassandra-cluster";
static TURN: Mutex<()> = Mutex::new(());

#[test]
#[ignore = "needs servers: run dev/test"]
fn k3_a_node_dies_in_mid_job_and_every_result_is_exact() {
    let (_turn, keyspace) = (TURN.lock().unwrap_or_else(PoisonError::into_inner), Keyspace::new(CLUSTER));
    keyspace.cql("CREATE TABLE t (id int PRIMARY KEY, filler text) WITH read_repair = 'NONE'");
    let rows = |ids: std::ops::Range<u32>| String::from_iter(ids.map(|id| format!("{id},{id:0500}\n")));
    let mut copy = keyspace.command(&["copy", "-?format=csv", &keyspace.url("t")]);
    let mut job = copy.stdin(Stdio::piped()).spawn().unwrap();
    let mut input = job.stdin.take().unwrap();
    input.write_all(format!("id,filler\n{}", rows(0..10_000)).as_bytes()).unwrap();
    keyspace.server.kill("n2");
    input.write_all(rows(10_000..20_000).as_bytes()).unwrap();
    drop(input);
    assert!(job.wait().unwrap().success());
    keyspace.assert_fails(
        &["count", &keyspace.url("t?consistency=all")],
        &["the tokens after", "2 of the 3 replicas"],
    );

    // The node has missed rows for good, so only a quorum has them all.
    Server::start(CLUSTER);
    for _ in 0..5 {
        let output = keyspace.command(&["count", &keyspace.url("t")]).output().unwrap();
        assert_eq!(output.stdout, b"20000\n");
        assert!(String::from_utf8(output.stderr).unwrap().contains("was read at LOCAL_QUORUM"));
    }
    assert!((10_000..20_000).contains(&keyspace.count("t?consistency=ONE")));

    let (server, seen) = (Arc::new(Server::start(CLUSTER)), Arc::new(AtomicU64::new(0)));
    let plan = |job: &Job| {
        let (server, seen) = (server.clone(), seen.clone());
        let add = move |(id, _): &(u64, String), out: &mut Emitter<(), u64>| {
            if seen.fetch_add(1, Ordering::SeqCst) == 0 {
                server.kill("n1");
            }
            out.emit((), *id)
        };
        job.read("input").map(add).sum().write("output")
    };
    Runner::new(plan)
        .bind("input", keyspace.url("t?page_size=100"))
        .bind("output", keyspace.path("sum.txt"))
        .run()
        .unwrap();
    assert_eq!((keyspace.csv("sum.txt"), seen.load(Ordering::SeqCst)), ("199990000\n".to_owned(), 20_000));
    assert_eq!(keyspace.cql("SELECT id FROM t").lines().count(), 20_000);
    let either = keyspace.url("t").replace("127.0.0.1", "127.0.0.1,127.0.0.3");
    assert_eq!(keyspace.quern(&["count", &either]), "20000\n");
}

#[test]
#[ignore = "needs servers: run dev/test"]
fn each_request_goes_to_the_node_that_owns_its_rows() {
    let (_turn, keyspace) = (TURN.lock().unwrap_or_else(PoisonError::into_inner), Keyspace::new(CLUSTER));
    keyspace.cql(&format!(
        "ALTER KEYSPACE {} WITH replication = {{'class': 'NetworkTopologyStrategy', 'datacenter1': 1}};
         CREATE TABLE t (a int, b text, PRIMARY KEY ((a, b)))",
        keyspace.name
    ));
    let forwarded = || {
        let ask = "for node in 1 2 3; do echo 'CONSISTENCY ONE; SELECT sent_count FROM system_views.internode_outbound;' \
                   | $CQL --via 127.0.0.$node; done";
        let counts = quern_testkit::stdout_of(keyspace.server.command("sh").args(["-c", ask]));
        counts.lines().map(|count| count.parse::<u64>().unwrap()).sum::<u64>()
    };
    let before = forwarded();
    keyspace.load("t", lines("a,b", (0..20_000).map(|a| format!("{a},é{a}"))));
    assert_eq!(keyspace.count("t?page_size=5"), 20_000);
    // Either job alone makes thousands of requests. The nodes also gossip.
    let messages = forwarded() - before;
    assert!(messages < 1500, "{messages}");
}
