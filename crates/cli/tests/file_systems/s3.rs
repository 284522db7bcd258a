//! Keys, endpoints and other tools' habits on S3. Every test has static keys and a local endpoint.

use crate::site::{Site, tree};

#[test]
#[ignore = "needs a server: run dev/test"]
fn a_wrong_endpoint_key_or_bucket_is_named() {
    let site = Site::on("s3");
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for (setting, cause) in [
        (format!("AWS_ENDPOINT_URL=http://{closed}"), "refused"),
        (format!("AWS_ENDPOINT_URL=http://{}", silent.local_addr().unwrap()), "no answer"),
        (format!("AWS_ENDPOINT_URL={closed}"), "must start with"),
        ("AWS_SECRET_ACCESS_KEY=wrong".to_owned(), "refuses the keys"),
        ("AWS_ACCESS_KEY_ID=wrong".to_owned(), "refuses the keys"),
        ("AWS_PROFILE=absent".to_owned(), "`absent`"),
    ] {
        site.assert_fails(&format!("{setting} timeout 30 quern count $ROOT"), &["s3://quern", cause]);
    }
    site.assert_fails("quern fs ls s3://no-such-bucket/x", &["no such bucket"]);
    site.assert_fails("quern fs ls s3://key:se/cret@quern/x 2>&1 | grep -v cret >&2", &["AWS_ACCESS_KEY_ID"]);
    site.assert_fails("quern fs chmod 600 $S3_URL", &["has none"]);
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn keys_may_come_from_a_profile() {
    let script = "printf '[test]\\r\\naws_access_key_id = %s\\r\\naws_secret_access_key=%s\\r\\n' \
                      $AWS_ACCESS_KEY_ID $AWS_SECRET_ACCESS_KEY > credentials
                  unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY
                  echo a | AWS_PROFILE=test AWS_SHARED_CREDENTIALS_FILE=credentials quern fs put - ${ROOT/s3/s3a}/a";
    let site = Site::on("s3");
    site.stdout(script);
    assert_eq!(site.tree(), tree([("a", "a\n")]));
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn a_listing_of_several_pages_is_whole() {
    let site = Site::on("s3");
    site.stdout("mkdir many; for n in $(seq 1100); do echo $n > many/$n; done; quern fs put many $ROOT");
    assert_eq!(site.stdout("quern count -q $ROOT; $RCLONE lsf s3:${ROOT#s3://} | wc -l"), "1100\n1100\n");
    assert_eq!(site.stdout("quern fs rm -r $ROOT >&2; $RCLONE lsf -R s3:${ROOT#s3://}"), "");
}
