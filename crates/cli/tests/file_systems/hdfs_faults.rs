//! HDFS while its nodes die, and writers that stall.

use std::io::Write;
use std::process::{Child, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use quern::Runner;
use quern::prelude::*;

use crate::hdfs::with_properties;
use crate::site::{Site, tree};

const HA_ADMIN: &str = "hadoop org.apache.hadoop.hdfs.tools.DFSHAAdmin";

/// Starting the server revives its nodes, so the tests that use it take turns.
static HA_CLUSTER: Mutex<()> = Mutex::new(());

fn on_ha_cluster(test: impl FnOnce(&Site)) {
    let _turn = HA_CLUSTER.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    test(&Site::on("hdfs-ha").made());
}

fn spawn(site: &Site, script: &str) -> Child {
    site.script(script).stdin(Stdio::piped()).spawn().unwrap()
}

fn feed(child: &mut Child, mebibytes: std::ops::Range<u32>) {
    for mebibyte in mebibytes {
        let lines = String::from_iter((0..1 << 10).map(|line| format!("{mebibyte:04}{line:01019}\n")));
        child.stdin.as_mut().unwrap().write_all(lines.as_bytes()).unwrap();
    }
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn d1_a_writer_may_be_idle_for_100_seconds() {
    Site::enter("hdfs", |site| {
        // More than a chunk, so that the DataNode has some of it before the pause.
        let one = "one".repeat(200_000);
        let plan = |job: &Job| {
            let keys = job.read::<str>("input").map(|line, out| out.emit(line, 1)).sum();
            let pause = |_: &_, out: &mut Output<String>| {
                out.emit("one".repeat(200_000))?;
                std::thread::sleep(Duration::from_secs(100));
                out.emit("two".to_owned())
            };
            keys.transform(pause).write("output")
        };
        site.write([("in", "key\n")]);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                // Its lock, which would have expired by now, must have been renewed.
                std::thread::sleep(Duration::from_secs(60));
                site.assert_fails("quern sort $ROOT/in $ROOT/out", &["being written already"]);
            });
            Runner::new(plan).bind("input", site.url("in")).bind("output", site.url("out")).run().unwrap();
        });
        assert!(
            site.tree()
                == tree([
                    ("in", "key\n"),
                    ("out/_SUCCESS", ""),
                    ("out/part-r-00000", &format!("{one}\ntwo\n"))
                ])
        );
    });
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn a_frozen_job_whose_output_was_taken_over_commits_nothing() {
    let site = Site::on("hdfs").made();
    let frozen = crate::outputs::start(&site, "quern wordcount - $ROOT/out.txt");
    site.stdout(&format!("kill -STOP {}; sleep 32", frozen.id()));
    let successor = crate::outputs::start(&site, "quern wordcount - $ROOT/out.txt");
    site.stdout(&format!("kill -CONT {}", frozen.id()));
    let ended = frozen.wait_with_output().unwrap();
    assert!(
        !ended.status.success() && String::from_utf8(ended.stderr).unwrap().contains("another job took it")
    );
    assert!(successor.wait_with_output().unwrap().status.success());
    assert_eq!(site.tree(), tree([("out.txt", "0123456789abcde\t1048576\n")]));
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn d2_a_write_outlives_a_data_node() {
    on_ha_cluster(|site| {
        // Small blocks, so that new ones are placed on the dead node too.
        let configure = with_properties(&[("dfs.blocksize", "32m")]);
        let mut put = spawn(site, &format!("{configure}; tee sent | quern fs put - $ROOT/big"));
        feed(&mut put, 0..150);
        site.server.as_ref().unwrap().kill("dn2");
        feed(&mut put, 150..300);
        assert!(put.wait().unwrap().success());
        let checked = site.stdout(
            "hadoop fs -cat $ROOT/big | cmp - sent
             head -40000 sent | quern sort -q --partitions 4 - $ROOT/out; quern count -q $ROOT/big $ROOT/out
             hadoop fs -stat '%n %r' \"$ROOT/*\" \"$ROOT/out/*\"; quern fs rm -skipTrash $ROOT/big >&2",
        );
        let parts = String::from_iter((0..4).map(|n| format!("part-r-0000{n} 3\n")));
        assert_eq!(checked, format!("347200\nbig 3\nout 0\n_SUCCESS 3\n{parts}"));
    });
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn d3_a_file_that_is_still_open_is_named() {
    Site::enter("hdfs", |site| {
        let client = hdfs_native::sync::ClientBuilder::new().build().unwrap();
        let mut open = client.create(&site.path("open.log"), hdfs_native::WriteOptions::default()).unwrap();
        open.write_all(b"a\nb\n").unwrap();
        open.hsync().unwrap();
        for command in ["count $ROOT", "fs cat $ROOT/*", "fs get $ROOT/open.log"] {
            site.assert_fails(&format!("quern {command}"), &["open.log", "still open"]);
        }
        open.close().unwrap();
        assert_eq!(site.stdout("quern count -q $ROOT"), "2\n");
    });
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn a_job_and_a_put_outlive_a_failover() {
    on_ha_cluster(|site| {
        let first_is_active = site.stdout(&format!("{HA_ADMIN} -getServiceState nn1")).contains("active");
        let (active, standby) = if first_is_active { ("nn1", "nn2") } else { ("nn2", "nn1") };
        let configure =
            with_properties(&[("dfs.blocksize", "4m"), ("dfs.client.failover.sleep.max.millis", "2000")]);
        let mut put = spawn(site, &format!("{configure}; tee sent | quern fs put - $ROOT/put"));
        let mut job = spawn(site, "quern sort -q --partitions 3 - $ROOT/sorted.txt");
        feed(&mut put, 0..10);
        feed(&mut job, 0..20);
        site.server.as_ref().unwrap().kill(active);
        drop(job.stdin.take());
        let mut promotion =
            spawn(site, &format!("sleep 2; {HA_ADMIN} -transitionToActive --forceactive {standby}"));
        feed(&mut put, 10..20);
        assert!(
            [promotion.wait(), put.wait(), job.wait()].into_iter().all(|status| status.unwrap().success())
        );
        site.stdout("hadoop fs -cat $ROOT/put $ROOT/sorted.txt | cmp - <(cat sent sent); quern fs cat $ROOT/put | cmp - sent");
    });
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn the_trash_is_used_if_the_server_turns_it_on() {
    on_ha_cluster(|site| {
        let script = "for name in kept gone; do echo $name | quern fs put - $ROOT/$name; done
                      quern fs -rm $ROOT/kept | cut -c -5; quern fs -rm -skipTrash $ROOT/gone | cut -c -7
                      hadoop fs -cat \".Trash/Current/${ROOT##*/}/*\"; quern fs ls $ROOT";
        assert_eq!(site.stdout(script), "Moved\nDeleted\nkept\n");
    });
}
