use std::net::TcpListener;

use quern_testkit::Server;

use crate::db::Scratch;

const TABLE: &str = "system/local";

#[test]
#[ignore = "needs a server: run dev/test"]
fn a_password_comes_from_the_url_the_variables_or_the_files() {
    let (server, home) = (Server::start("cassandra-strict"), Scratch::new());
    let (password, address) =
        (server.get("DB_PASSWORD"), format!("127.0.0.1:{}/{TABLE}", server.get("CASSANDRA_PORT")));
    let url = format!("cassandra://{address}");
    home.assert_fails(&["count", &url], &["wants a login"]);
    let wrong = home.command(&["count", &format!("cassandra://quern:s3cret@{address}")]).output().unwrap();
    let message = String::from_utf8(wrong.stderr).unwrap();
    assert!(message.contains("password are incorrect") && !message.contains("s3cret"), "{message}");

    let by_variables = [("CASSANDRA_USER", "quern"), ("CASSANDRA_PASSWORD", password)];
    assert_eq!(quern_testkit::stdout_of(home.command(&["count", &url]).envs(by_variables)), "1\n");
    std::fs::create_dir(home.path(".cassandra")).unwrap();
    home.write(".cassandra/cqlshrc", format!("[authentication]\nusername = quern\npassword = {password}\n"));
    assert_eq!(home.quern(&["count", &url]), "1\n");
    home.write(".cassandra/credentials", "[PlainTextAuthProvider]\nusername = other\npassword = x\n");
    home.assert_fails(&["count", &url], &["username other"]);
    assert_eq!(home.quern(&["count", &format!("cassandra://quern@{address}")]), "1\n");
}

#[test]
#[ignore = "needs servers: run dev/test"]
fn tls_checks_what_it_is_asked_to() {
    let (strict, plain, home) =
        (Server::start("cassandra-strict"), Server::start("cassandra"), Scratch::new());
    let url = |server: &Server, options: &str| {
        let files = ["TLS_CA", "TLS_OTHER_CA", "TLS_CLIENT_CERT", "TLS_CLIENT_KEY"];
        let options =
            files.iter().fold(options.to_owned(), |options, file| options.replace(file, server.get(file)));
        format!("{}/{TABLE}?{options}", server.get("CASSANDRA_URL"))
    };
    let with_certificate = url(&plain, "tls_ca=TLS_CA&tls_cert=TLS_CLIENT_CERT&tls_key=TLS_CLIENT_KEY");
    for url in [url(&strict, "tls=require"), url(&strict, "tls_ca=TLS_CA"), with_certificate] {
        assert_eq!(home.quern(&["count", &url]), "1\n");
    }
    home.assert_fails(&["count", &url(&strict, "tls_ca=TLS_OTHER_CA")], &["no trusted CA"]);
    home.assert_fails(
        &["count", &url(&strict, "tls=verify-full&tls_ca=TLS_CA")],
        &["127.0.0.1", "not valid for"],
    );
    home.assert_fails(&["count", &url(&plain, "tls_ca=TLS_CA")], &["`tls_cert`"]);
}

#[test]
fn a_wrong_port_says_what_to_check() {
    let (listener, home) = (TcpListener::bind("127.0.0.1:0").unwrap(), Scratch::new());
    let url = format!("cassandra://{}/{TABLE}", listener.local_addr().unwrap());
    home.assert_fails(&["count", &url], &["check the host and port"]);
    drop(listener);
    home.assert_fails(&["count", &url], &["refused", "that the server is running"]);
}
