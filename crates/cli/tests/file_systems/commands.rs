//! `quern fs`.

use std::os::unix::process::ExitStatusExt;

use crate::outputs::start;
use crate::site::{Site, tree};

const MAKE_TREE: &str = "mkdir -p t/sub/empty; echo a > t/a; echo hidden > t/.h; seq 3 > 't/sub/b c'";

pub fn trees_are_copied_in_and_out(site: &Site) {
    site.stdout(MAKE_TREE);
    site.stdout("quern fs -put t $ROOT; quern fs cp $ROOT/t $ROOT/u; quern fs -get $ROOT/u; diff -r t u");
    site.stdout("quern fs -mkdir -p $ROOT/x/y $ROOT/x; echo piped | quern fs put - $ROOT/x/y/z");
    assert_eq!(
        site.stdout("quern fs cat \"$ROOT/t/{a,sub/b*}\" $ROOT/x/y/z; quern fs get $ROOT/t/a -"),
        "a\n1\n2\n3\npiped\na\n"
    );
    assert_eq!(site.stdout("quern fs -getmerge -nl $ROOT/t merged; cat merged"), "a\n\n1\n2\n3\n\n");
    let relative = |command: &str| {
        site.stdout(&format!("quern fs {command}")).replace(&site.url(""), "").replace(&site.path(""), "")
    };
    assert_eq!(relative("ls -R -C $ROOT/u"), "u/.h\nu/a\nu/sub\nu/sub/b c\nu/sub/empty\n");
    assert_eq!(relative("ls -C -S $ROOT/u"), "u/.h\nu/a\nu/sub\n");
    assert_eq!(
        relative("du $ROOT/u; quern fs du -s $ROOT/u"),
        "7  7  u/.h\n2  2  u/a\n6  6  u/sub\n15  15  u\n"
    );
    let seen = site.tree();
    assert_eq!((seen.len(), &*seen["u/sub/b c"], &*seen["x/y/z"]), (7, "1\n2\n3\n", "piped\n"));
}

pub fn nothing_is_replaced_without_f(site: &Site) {
    site.write([("t/sub/b c", "old"), ("other", "other")]);
    site.stdout(MAKE_TREE);
    for command in [
        "put t $ROOT",
        "put t/a $ROOT/other",
        "cp $ROOT/other \"$ROOT/t/sub/b c\"",
        "get $ROOT/other t/a",
        "getmerge $ROOT/t t/a",
    ] {
        site.assert_fails(&format!("quern fs {command}"), &["it exists; add -f"]);
    }
    site.assert_fails("quern fs mv $ROOT/other \"$ROOT/t/sub/b c\"", &["a move replaces nothing"]);
    site.assert_fails("quern fs cp -f $ROOT/other $ROOT/./other", &["the same"]);
    site.assert_fails("quern fs cp $ROOT/t $ROOT/t/sub", &["inside"]);
    site.assert_fails(
        "cp t/a t/sub; quern fs put -f t/a t/sub/a $ROOT; rm t/sub/a",
        &["both t/a and t/sub/a"],
    );
    site.assert_fails("quern fs put t/a missing $ROOT", &["missing", "no such file"]);
    site.assert_fails("quern fs mkdir $ROOT/t", &["it exists"]);
    site.assert_fails("quern fs mkdir -p $ROOT/other/x", &["is a file"]);
    assert_eq!(site.tree(), tree([("other", "other"), ("t/sub/b c", "old")]));
    assert_eq!(
        site.stdout("quern fs put -f t $ROOT; quern fs cat \"$ROOT/t/sub/b c\" file://$PWD/t/a"),
        "1\n2\n3\na\n"
    );
}

pub fn moves_and_removals_touch_only_what_is_named(site: &Site) {
    site.write([
        ("out/_SUCCESS", ""),
        ("out/p1", "1"),
        ("out/p2", "2"),
        ("out2/p", "p"),
        ("gone/deep/x", "x"),
        ("f", "f"),
    ]);
    site.stdout(&format!(
        "{MAKE_TREE}; mkdir kept; echo k > kept/k; ln -s ../kept t/link; cp -rL t original"
    ));
    site.stdout("quern fs mv file://$PWD/t $ROOT; test ! -e t -a -e kept/k");
    site.stdout("quern fs mv $ROOT/t $ROOT/v; quern fs mv $ROOT/v file://$PWD/t; diff -r original t");
    site.stdout("quern fs mv $ROOT/out/p? $ROOT/out2");
    site.assert_fails("quern fs rm $ROOT/gone", &["add -r"]);
    site.assert_fails("quern fs rm -r $ROOT/out2/..", &["name what is to go"]);
    site.assert_fails("quern fs rm $ROOT/none $ROOT/f > /dev/null", &["none", "no such file"]);
    assert_eq!(
        site.stdout("quern fs -rm -r -f -skipTrash $ROOT/none $ROOT/gone \"$ROOT/out/*\" | wc -l"),
        "2\n"
    );
    assert_eq!(site.tree(), tree([("out2/p", "p"), ("out2/p1", "1"), ("out2/p2", "2")]));
}

pub fn what_changes_during_a_copy_is_not_lost(site: &Site) {
    let slow = start(site, "quern fs put - $ROOT/file");
    site.write([("file", "quick")]);
    assert!(!slow.wait_with_output().unwrap().status.success());
    site.assert_fails("echo a | quern sort - $ROOT/file/out", &["it is a file"]);
    site.stdout(
        "quern fs -test -f $ROOT/fil*; ! quern fs -test -d $ROOT/file && ! quern fs -test -e $ROOT/none",
    );
    assert_eq!(site.tree(), tree([("file", "quick")]));
    if site.server.is_some() {
        let growing =
            "echo a > log; (until [ -e stop ]; do echo b; done >> log) & trap 'touch stop; wait' EXIT";
        site.assert_fails(
            &format!("{growing}; quern fs mv file://$PWD/log $ROOT"),
            &["it changed while it was copied"],
        );
        assert_eq!(site.stdout("head -2 log"), "a\nb\n");
    }
}

pub fn an_interrupted_put_leaves_nothing(site: &Site) {
    site.write([("file", "old")]);
    let mut put = start(site, "quern fs put -f - $ROOT/file");
    site.stdout(&format!("kill -INT {}", put.id()));
    assert_eq!(put.wait().unwrap().signal(), Some(2));
    assert_eq!(site.tree(), tree([("file", "old")]));
    site.assert_no_uploads();
}

#[test]
fn misuse_exits_as_in_hadoop() {
    let site = Site::local();
    for arguments in ["", "-frobnicate", "-ls -q", "cp one", "-chmod 999 .", "-rm"] {
        assert_eq!(
            site.script(&format!("quern fs {arguments}")).output().unwrap().status.code(),
            Some(255),
            "{arguments}"
        );
    }
    assert!(site.stdout("quern fs -help; quern help fs; quern fs rm --help").contains("skipTrash"));
    assert_eq!(site.stdout("seq 999999 > big; quern fs cat big | head -1"), "1\n");
    site.assert_fails("quern fs cat big > /dev/full", &["No space"]);
}

#[test]
fn links_are_never_changed_through() {
    let site = Site::local();
    site.stdout(
        "mkdir t kept; echo k > kept/k; chmod 644 kept/k; echo a > t/a; ln -s ../kept t/link; ln -s kept top",
    );
    let modes = site.stdout(
        "quern fs chmod -R go-r,u+x t; quern fs chown -R $(id -un):$(id -g) t; stat -c %a t/a kept/k",
    );
    assert_eq!(modes, "700\n644\n");
    assert_eq!(site.stdout("quern fs rm -r top/ t; cat kept/k"), "Deleted top/\nDeleted t\nk\n");
    site.assert_fails("quern fs chown no-such-user kept", &["no user `no-such-user`"]);
}

#[test]
#[ignore = "needs servers: run dev/test"]
fn files_move_between_hdfs_and_s3() {
    let (hdfs, s3) = (Site::on("hdfs").made(), Site::on("s3").made());
    let mut both = hdfs.script(&format!(
        "{MAKE_TREE}; seq 3000000 > t/big; quern fs put t $ROOT; quern fs cp $ROOT/t {0}/copy; quern fs mv {0}/copy $ROOT/back
         quern wordcount $ROOT/back/sub {0}/counts.txt; hadoop fs -get $ROOT/back; diff -r t back",
        s3.root
    ));
    quern_testkit::stdout_of(both.envs(s3.server.as_ref().unwrap().variables()));
    assert_eq!(s3.tree(), tree([("counts.txt", "1\t1\n2\t1\n3\t1\n")]));
}
