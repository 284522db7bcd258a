//! Users, configuration, Kerberos and the shell's output on a sound HDFS.

use crate::site::Site;

/// Makes `conf/` a copy of the client's configuration with more properties, and uses it.
pub fn with_properties(properties: &[(&str, &str)]) -> String {
    let xml = String::from_iter(
        properties
            .iter()
            .map(|(name, value)| format!("<property><name>{name}</name><value>{value}</value></property>")),
    );
    format!(
        "rm -rf conf; cp -r $HADOOP_CONF_DIR conf; export HADOOP_CONF_DIR=$PWD/conf
         sed -i 's|</configuration>|{xml}&|' conf/hdfs-site.xml"
    )
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn program_1_file_operations_as_a_chosen_user() {
    let site = Site::on("hdfs").made();
    site.stdout("quern fs -mkdir -p /user/bo; quern fs -chown bo:staff /user/bo; echo b a b > in.txt");
    let counts = site.stdout(
        "export HADOOP_USER_NAME=bo
         quern fs -mkdir -p input/deep; quern fs -put in.txt input
         quern wordcount -q --partitions 2 hdfs:///user/bo/input hdfs:///user/bo/output
         quern fs -cat 'output/*'; hadoop fs -cat 'output/*'
         quern fs -chmod -R go-rx,+t input
         diff <(quern fs -ls -R; quern fs -ls /user/bo input/in.txt) <(hadoop fs -ls -R; hadoop fs -ls /user/bo input/in.txt)
         diff <(quern fs -du -h . $HDFS_URL/user/bo/output) <(hadoop fs -du -h . $HDFS_URL/user/bo/output)",
    );
    assert_eq!(counts, "a\t1\nb\t2\n".repeat(2));
    assert_eq!(site.stdout("hadoop fs -stat '%u %g %a' /user/bo/input/in.txt"), "bo staff 1600\n");
    site.assert_fails(
        "quern fs -cat ${HDFS_URL/:\\/\\//://cy@}/user/bo/input/in.txt",
        &["Permission denied", "user=cy"],
    );
    site.assert_fails(
        "echo a | HADOOP_USER_NAME=cy quern sort - hdfs:///user/bo/out",
        &["Permission denied", "user=cy"],
    );
    let removed = site.stdout(
        "quern fs -rm -r ${HDFS_URL/:\\/\\//://bo@}/user/bo/{in,out}put | wc -l; hadoop fs -ls /user/bo",
    );
    assert_eq!(removed, "2\n");
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn variables_in_the_configuration_are_expanded() {
    let site = Site::on("hdfs").made();
    let configure = with_properties(&[
        ("fs.defaultFS", "${env.HDFS_URL}"),
        ("dfs.blocksize", " ${small}k "),
        ("small", "64"),
    ]);
    let script = format!(
        "{configure}; seq 100000 > in; quern fs -put in /${{ROOT##*/}}; hadoop fs -stat %o $ROOT/in
         quern sort -q --split-size 50KiB hdfs:///${{ROOT##*/}}/in - | cmp - <(LC_ALL=C sort in)"
    );
    assert_eq!(site.stdout(&script), "65536\n");
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn the_trash_is_used_if_the_client_turns_it_on() {
    let site = Site::on("hdfs").made();
    let configure = with_properties(&[("fs.trash.interval", "60")]);
    let script = format!(
        "{configure}; for n in 1 2; do echo $n | quern fs put - $ROOT/f; quern fs rm $ROOT/f >&2; done
         hadoop fs -cat \".Trash/Current/${{ROOT##*/}}/f*\""
    );
    assert_eq!(site.stdout(&script), "1\n2\n");
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn a_wrong_address_is_named() {
    let site = Site::on("hdfs");
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    site.assert_fails(
        &format!("timeout 30 quern count hdfs://{closed}/in"),
        &[&closed.to_string(), "refused"],
    );
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    site.assert_fails(
        &format!("timeout 30 quern fs ls hdfs://{}/", silent.local_addr().unwrap()),
        &["no answer"],
    );
    site.assert_fails("HADOOP_CONF_DIR=$PWD quern count hdfs:///in", &["names no host"]);
    site.assert_fails("HADOOP_CONF_DIR=$PWD/none quern fs ls /", &["HADOOP_CONF_DIR"]);
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn d4_a_data_node_is_reached_by_its_name() {
    let site = Site::on("hdfs-by-name").made();
    assert_eq!(
        site.stdout("echo a | quern fs put - $ROOT/f; quern fs cat $ROOT/f; hadoop fs -cat $ROOT/f"),
        "a\na\n"
    );
    site.assert_fails("HADOOP_CONF_DIR=$PWD quern fs cat $ROOT/f", &["dfs.client.use.datanode.hostname"]);
    site.assert_fails("echo a | HADOOP_CONF_DIR=$PWD quern fs put - $ROOT/g", &["DataNode"]);
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn d4_kerberos_lets_in_a_ticket_and_nothing_else() {
    let site = Site::on("hdfs-kerberos");
    let own_cache = "export KRB5CCNAME=FILE:$PWD/ticket";
    site.assert_fails(&format!("{own_cache}; timeout 30 quern fs ls /"), &["Kerberos", "kinit"]);
    site.assert_fails(
        &format!("{own_cache}; HADOOP_CONF_DIR=$PWD timeout 30 quern count $HDFS_URL/"),
        &["Kerberos", "kinit"],
    );
    let script = format!(
        "{own_cache}; $KINIT -kt $KEYTAB $PRINCIPAL; out=${{ROOT##*/}}; seq 300000 > in
         quern fs mkdir $out; quern fs put in $out
         quern sort -q --partitions 2 hdfs:///user/alice/$out/in hdfs:///user/alice/$out/sorted.txt
         hadoop fs -cat $out/sorted.txt | cmp - <(LC_ALL=C sort in); quern fs ls $out/in | awk '{{ print $3 }}'"
    );
    assert_eq!(site.stdout(&script), "alice\n");
    site.assert_fails(
        &format!("{own_cache}; quern fs mkdir /forbidden"),
        &["Permission denied", "user=alice"],
    );
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn a_replaced_file_keeps_its_owner_and_is_not_taken_from_it() {
    let site = Site::on("hdfs").made();
    site.stdout(
        "quern fs chmod 1777 $ROOT; echo a | quern fs put - $ROOT/f.txt
         quern fs chown bo:staff $ROOT/f.txt; quern fs chmod 646 $ROOT/f.txt
         echo b | quern sort --mode append - $ROOT/f.txt",
    );
    site.assert_fails("echo c | HADOOP_USER_NAME=cy quern fs put -f - $ROOT/f.txt", &["sticky"]);
    site.stdout("quern fs chmod 777 $ROOT; quern fs chmod 644 $ROOT/f.txt");
    site.assert_fails(
        "echo c | HADOOP_USER_NAME=cy quern sort --mode append - $ROOT/f.txt",
        &["Permission denied"],
    );
    assert_eq!(site.stdout("hadoop fs -stat '%u %g %b' \"$ROOT/*\""), "bo staff 4\n");
}
