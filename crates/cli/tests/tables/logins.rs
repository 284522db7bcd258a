//! Every way to log in to PostgreSQL, MySQL and MariaDB, and what each mistake prints.
//!
//! Each case names the port or socket of a test server, so that none can reach a real one.

use std::fs::{self, Permissions};
use std::io::{Read, Write, copy};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::Output;
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use quern_testkit::{Server, stdout_of};
use tempfile::TempDir;

/// The password of the accounts made here. URLs and files must escape it.
const ODD_PASSWORD: &str = "s3cret:#@/ é";
const ODD_IN_URL: &str = "s3cret%3A%23%40%2F%20%C3%A9";

static POSTGRES: LazyLock<Server> = LazyLock::new(|| {
    let roles = ["odd", "certified", "tls_only", "plain_only"].map(|role| {
        format!("drop role if exists {role}; create role {role} login password '{ODD_PASSWORD}';")
    });
    prepared("postgres", &format!("grant select on logins to public; {}", roles.concat()))
});
static MYSQLS: LazyLock<[Server; 2]> = LazyLock::new(|| {
    let users = [("odd", "none"), ("certified", "x509"), ("tls_only", "ssl")].map(|(user, demand)| {
        format!(
            "drop user if exists {user}; create user {user} identified by '{ODD_PASSWORD}' require {demand};
             grant select on quern.logins to {user};"
        )
    });
    ["mysql", "mariadb"].map(|name| prepared(name, &users.concat()))
});

fn prepared(name: &str, accounts: &str) -> Server {
    let server = Server::start(name);
    let mut script = tempfile::NamedTempFile::new().unwrap();
    let table = "drop table if exists logins; create table logins (id int primary key);";
    writeln!(script, "{table} insert into logins values (1), (2), (3); {accounts}").unwrap();
    stdout_of(server.command(server.get("SQL")).stdin(script.reopen().unwrap()));
    server
}

/// Someone with an empty home folder. In all their texts, `$NAME` is one of the server's settings, and
/// `$HOME`, `$SCHEME`, `$LOGIN` and `$ODD` are filled in too.
struct User {
    server: &'static Server,
    home: TempDir,
    variables: Vec<(String, String)>,
}

impl User {
    fn of(server: &'static Server) -> Self {
        Self { server, home: TempDir::new().unwrap(), variables: Vec::new() }
    }

    fn of_each_mysql() -> impl Iterator<Item = Self> {
        MYSQLS.iter().map(Self::of)
    }

    fn of_each_server() -> impl Iterator<Item = Self> {
        Self::of_each_mysql().chain([Self::of(&POSTGRES)])
    }

    fn fill(&self, text: &str) -> String {
        let own = [
            ("HOME", self.home.path().to_str().unwrap()),
            ("SCHEME", self.server.get("DATABASE_URL").split(':').next().unwrap()),
            ("LOGIN", "quern:$DB_PASSWORD"),
            ("ODD", ODD_IN_URL),
        ];
        let settings = own.into_iter().chain(self.server.variables());
        settings.fold(text.to_owned(), |text, (name, value)| text.replace(&format!("${name}"), value))
    }

    /// Sets variables, given as `NAME=value NAME=value`.
    fn export(&mut self, assignments: &str) -> &mut Self {
        for (name, value) in assignments.split(' ').map(|word| word.split_once('=').unwrap()) {
            self.variables.push((name.to_owned(), self.fill(value)));
        }
        self
    }

    fn write(&self, name: &str, mode: u32, contents: &str) -> &Self {
        let file = self.home.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, self.fill(contents)).unwrap();
        fs::set_permissions(&file, Permissions::from_mode(mode)).unwrap();
        self
    }

    fn copy(&self, setting: &str, name: &str) -> &Self {
        self.write(name, 0o600, &fs::read_to_string(self.server.get(setting)).unwrap())
    }

    fn count(&self, url: &str) -> (Output, String) {
        let mut command = self.server.command(env!("CARGO_BIN_EXE_quern"));
        command.env("HOME", self.home.path()).env_remove("SSL_CERT_DIR").envs(self.variables.clone());
        let output = command.arg("count").arg(self.fill(url)).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        for secret in ["s3cret", self.server.get("DB_PASSWORD")] {
            assert!(!stderr.contains(secret), "{url} shows a password: {stderr}");
        }
        (output, stderr)
    }

    #[track_caller]
    fn gets_in(&self, url: &str) {
        let (output, stderr) = self.count(url);
        assert!(output.status.success(), "{}: {stderr}", self.fill(url));
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), "3");
    }

    #[track_caller]
    fn is_told(&self, url: &str, words: &str) {
        let started = Instant::now();
        let (output, stderr) = self.count(url);
        let url = self.fill(url);
        assert_eq!((output.status.code(), stderr.lines().count()), (Some(1), 1), "{url}: {stderr}");
        assert!(stderr.contains(&self.fill(words)), "{url}: {stderr}");
        assert!(started.elapsed() < Duration::from_secs(8), "{url} took {:?}", started.elapsed());
    }
}

fn url(login: &str, host: &str, options: &str) -> String {
    let mark = if options.is_empty() { "" } else { "?" };
    format!("$SCHEME://{login}@{host}:$DB_PORT/quern/logins{mark}{options}")
}

/// At an address that the certificate does not have.
fn by_address(login: &str, options: &str) -> String {
    url(login, "127.0.0.1", options)
}

fn by_name(login: &str, options: &str) -> String {
    url(login, "localhost", options)
}

/// The port of a server that sends `greeting` to each client, and then nothing.
fn stranger(greeting: &'static [u8]) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        let mut open = Vec::new();
        for mut client in listener.incoming().flatten() {
            let _ = client.write_all(greeting);
            open.push(client);
        }
    });
    port
}

fn at_port(port: impl std::fmt::Display, options: &str) -> String {
    by_address("$LOGIN", options).replace("$DB_PORT", &port.to_string())
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn the_url_may_hold_the_whole_login() {
    for user in User::of_each_server() {
        user.gets_in("$DATABASE_URL/logins");
        user.gets_in(&by_address("odd:$ODD", ""));
        user.gets_in("$SCHEME://127.0.0.1:$DB_PORT/quern/logins?user=odd&password=$ODD");
    }
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn a_wrong_login_says_what_to_check() {
    for user in User::of_each_server() {
        user.is_told(&by_address("quern:s3cret", ""), "check the user, and the password");
        user.is_told(&by_address("nobody:s3cret", ""), "check the user");
        user.is_told(&by_address("quern", ""), "the URL, ");
        user.is_told("$SCHEME://$LOGIN@127.0.0.1:$DB_PORT/absent/logins", "check the database");
        user.is_told(&at_port(99999, ""), "from 1 to 65535");
        // A name with an empty label fails before any resolver is asked.
        user.is_told(&url("$LOGIN", "no..host", ""), "check the host and port");
    }
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn a_wrong_port_says_what_to_check() {
    let (postgres, mysql) = (User::of(&POSTGRES), User::of(&MYSQLS[0]));
    // The near end of a connection holds a port on which nobody listens.
    let holder = TcpStream::connect(("127.0.0.1", stranger(b""))).unwrap();
    let closed = holder.local_addr().unwrap().port();
    thread::scope(|scope| {
        for (user, other) in [(&postgres, &mysql), (&mysql, &postgres)] {
            user.is_told(&at_port(closed, ""), "that the server is running");
            scope.spawn(|| user.is_told(&at_port(stranger(b""), ""), "no answer in 6 s"));
            let greeters = [b"SSH-2.0-OpenSSH_9.2\r\n".as_slice(), b"HTTP/1.1 400 Bad Request\r\n\r\n"];
            for port in greeters.map(stranger).into_iter().chain(other.server.get("DB_PORT").parse()) {
                scope.spawn(move || user.is_told(&at_port(port, ""), " port"));
            }
        }
        postgres.is_told(&at_port(stranger(b""), "connect_timeout=1"), "no answer in 1 s");
        mysql.is_told(&at_port(stranger(b""), "connect-timeout=1"), "no answer in 1 s");
    });
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn postgres_takes_what_the_url_lacks_from_variables() {
    let mut user = User::of(&POSTGRES);
    user.export("PGHOST=127.0.0.1 PGPORT=$DB_PORT PGUSER=quern PGPASSWORD=$DB_PASSWORD");
    user.gets_in("postgres:///quern/logins");
    user.gets_in("postgres:///logins");
    user.export("PGDATABASE=absent").is_told("postgres:///logins", "\"absent\" does not exist");
    user.export("PGHOST=$DB_SOCKET").gets_in("postgres:///quern/logins");
    user.export("PGPORT=x").is_told("postgres:///quern/logins", "cannot use PGPORT=x");
    user.export("PGHOST=$HOME PGUSER=nobody PGPASSWORD=s3cret").gets_in("$DATABASE_URL/logins");
    user.export("PGSSLMODE=verify-full PGSSLROOTCERT=$TLS_CA").gets_in(&by_name("$LOGIN", ""));
    user.is_told("$DATABASE_URL/logins", "not valid for name");
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn postgres_is_reached_through_its_socket() {
    let user = User::of(&POSTGRES);
    user.gets_in("postgres://$LOGIN@/quern/logins?host=$DB_SOCKET&port=$DB_PORT&sslmode=require");
    user.gets_in(&url("$LOGIN", &POSTGRES.get("DB_SOCKET").replace('/', "%2F"), ""));
    user.is_told(&by_address("$LOGIN", "host=$HOME"), "$HOME/.s.PGSQL.$DB_PORT");
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn postgres_reads_a_private_password_file() {
    let (mut user, url) = (User::of(&POSTGRES), by_address("odd", ""));
    let lines =
        format!("# mine\nother:*:*:*:no\n*:$DB_PORT:quern:odd:{}\n", ODD_PASSWORD.replace(':', "\\:"));
    user.write(".pgpass", 0o600, &lines).gets_in(&url);
    user.write(".pgpass", 0o640, &lines).is_told(&url, "chmod 600");
    user.export("PGPASSFILE=$HOME/elsewhere").write("elsewhere", 0o400, &lines).gets_in(&url);
    user.export("PGPASSWORD=s3cret").is_told(&url, "password authentication failed");
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn each_sslmode_encrypts_as_libpq_does() {
    let user = User::of(&POSTGRES);
    for mode in ["", "sslmode=allow", "sslmode=prefer"] {
        user.gets_in(&by_address("tls_only:$ODD", mode));
        user.gets_in(&by_address("plain_only:$ODD", mode));
        user.is_told(&by_address("plain_only:s3cret", mode), "password authentication failed");
    }
    user.gets_in(&by_address("plain_only:$ODD", "sslmode=disable"));
    user.is_told(&by_address("tls_only:$ODD", "sslmode=disable"), "pg_hba.conf");
    user.gets_in(&by_address("tls_only:$ODD", "sslmode=require&channel_binding=require"));
    user.is_told(&by_address("$LOGIN", "sslmode=disable&channel_binding=require"), "channel_binding");
    user.is_told(&by_address("$LOGIN", "sslmode=on"), "verify-full");
    for mode in ["require", "verify-ca", "verify-full"] {
        let options = format!("sslmode={mode}&sslrootcert=$TLS_CA");
        user.gets_in(&by_name("$LOGIN", &options));
        user.is_told(&by_name("plain_only:$ODD", &options), "pg_hba.conf");
        user.is_told(&by_name("$LOGIN", &options.replace("TLS_CA", "TLS_OTHER_CA")), "no trusted CA");
        user.is_told(&at_port(stranger(b"N"), &options), "does not support TLS");
    }
    user.gets_in(&by_address("$LOGIN", "sslmode=verify-ca&sslrootcert=$TLS_CA"));
    user.is_told(&by_address("$LOGIN", "sslmode=verify-full&sslrootcert=$TLS_CA"), "not valid for name");
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn postgres_finds_its_roots() {
    let (mut user, verified) = (User::of(&POSTGRES), by_name("$LOGIN", "sslmode=verify-full"));
    user.is_told(&verified, "there is no CA");
    user.is_told(&format!("{verified}&sslrootcert=$HOME/absent"), "cannot read $HOME/absent");
    user.is_told(&format!("{verified}&sslrootcert=$TLS_CLIENT_KEY"), "holds no certificate");
    user.copy("TLS_CA", ".postgresql/root.crt").gets_in(&verified);
    let system = by_name("$LOGIN", "sslrootcert=system");
    user.export("SSL_CERT_FILE=$TLS_OTHER_CA").is_told(&system, "no trusted CA");
    user.export("SSL_CERT_FILE=$TLS_CA").gets_in(&system);
    user.is_told(&by_address("$LOGIN", "sslrootcert=system"), "not valid for name");
    user.is_told(&format!("{system}&sslmode=require"), "needs sslmode=verify-full");
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn postgres_takes_a_client_certificate() {
    let user = User::of(&POSTGRES);
    let with = |options| by_address("certified", options);
    user.is_told(&with(""), "sslcert");
    user.gets_in(&with("sslcert=$TLS_CLIENT_CERT&sslkey=$TLS_CLIENT_KEY"));
    user.is_told(&with("sslcert=$TLS_CLIENT_CERT"), "sslkey");
    user.is_told(&with("sslcert=$TLS_CA&sslkey=$TLS_CLIENT_KEY"), "cannot use $TLS_CA with");
    user.copy("TLS_CLIENT_CERT", ".postgresql/postgresql.crt");
    user.copy("TLS_CLIENT_KEY", ".postgresql/postgresql.key").gets_in(&with(""));
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn mysql_takes_what_the_url_lacks_from_option_files() {
    for mut user in User::of_each_mysql() {
        let login = format!("[client]\nuser = odd # me\npassword = \"{ODD_PASSWORD}\"\n");
        let main = "[client]\nhost=127.0.0.1\nport=$DB_PORT\ncompress\n[mysqld]\nuser=mysql\n";
        user.export("MYSQL_PWD=s3cret").write("conf.d/login.cnf", 0o600, &login);
        for include in ["!include $HOME/conf.d/login.cnf", "!includedir $HOME/conf.d"] {
            user.write(".my.cnf", 0o600, &format!("{main}{include}")).gets_in("mysql:///quern/logins");
        }
        user.gets_in("$DATABASE_URL/logins");
        user.write("conf.d/login.cnf", 0o666, &login).is_told("mysql://odd@/quern/logins", "chmod 600");
        user.write(".my.cnf", 0o600, "[client]\nssl-mode=on").is_told("$DATABASE_URL/logins", ".my.cnf: ");
        user.write(".my.cnf", 0o600, "[client password=s3cret").is_told("$DATABASE_URL/logins", "line 1");
        user.is_told("$DATABASE_URL/logins?defaults-file=$HOME/absent", "cannot read $HOME/absent");
    }
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn mysql_takes_the_rest_from_variables() {
    // This system's option files would come first, and could name a real server.
    let url = "mysql://quern@/quern/logins?defaults-file=/dev/null";
    for mut user in User::of_each_mysql() {
        user.export("MYSQL_HOST=127.0.0.1 MYSQL_TCP_PORT=$DB_PORT MYSQL_PWD=$DB_PASSWORD").gets_in(url);
        user.export("MYSQL_HOST=localhost MYSQL_UNIX_PORT=$DB_SOCKET").gets_in(url);
        user.export("MYSQL_UNIX_PORT=$HOME/absent").is_told(url, "$HOME/absent");
        user.gets_in(&by_name("quern", "defaults-file=/dev/null"));
    }
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn mysql_is_reached_through_its_socket() {
    for user in User::of_each_mysql() {
        let url = "mysql://$LOGIN@/quern/logins?socket=$DB_SOCKET";
        user.gets_in(url);
        user.is_told(&format!("{url}&ssl-mode=VERIFY_CA&ssl-ca=$TLS_CA"), "cannot verify");
        user.write("only.cnf", 0o600, "[client]\nsocket=$DB_SOCKET");
        user.gets_in("mysql://$LOGIN@localhost/quern/logins?defaults-file=$HOME/only.cnf");
    }
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn each_ssl_mode_encrypts_as_mysql_does() {
    for mut user in User::of_each_mysql() {
        for mode in ["", "ssl-mode=PREFERRED", "ssl-mode=required"] {
            user.gets_in(&by_address("tls_only:$ODD", mode));
        }
        user.gets_in(&by_address("odd:$ODD", "ssl-mode=DISABLED"));
        user.is_told(&by_address("tls_only:$ODD", "ssl-mode=DISABLED"), "Access denied");
        for (mode, checks_name) in [
            ("", false),
            ("&ssl-mode=VERIFY_CA", false),
            ("&ssl-mode=VERIFY_IDENTITY", true),
            ("&ssl-verify-server-cert=true", true),
        ] {
            let trusting = format!("ssl-ca=$TLS_CA{mode}");
            user.gets_in(&by_name("$LOGIN", &trusting));
            user.is_told(&by_name("$LOGIN", &format!("ssl-ca=$TLS_OTHER_CA{mode}")), "no trusted CA");
            match checks_name {
                true => user.is_told(&by_address("$LOGIN", &trusting), "not valid for name"),
                false => user.gets_in(&by_address("$LOGIN", &trusting)),
            }
        }
        user.is_told(&by_name("$LOGIN", "ssl-mode=VERIFY_CA"), "there is no CA");
        user.copy("TLS_CA", "roots/ca.pem").gets_in(&by_name("$LOGIN", "ssl-capath=$HOME/roots"));
        let system = by_name("$LOGIN", "ssl-mode=VERIFY_IDENTITY");
        user.export("SSL_CERT_FILE=$TLS_OTHER_CA").is_told(&system, "no trusted CA");
        user.export("SSL_CERT_FILE=$TLS_CA").gets_in(&system);
        user.write(".my.cnf", 0o600, "[client]\nssl-ca=$TLS_CA\nssl-verify-server-cert\n");
        user.is_told("$DATABASE_URL/logins", "not valid for name");
        user.gets_in("$DATABASE_URL/logins?ssl-mode=REQUIRED");
        user.write(".my.cnf", 0o600, "[client]\nskip-ssl\n");
        user.is_told(&by_address("tls_only:$ODD", ""), "Access denied");
    }
}

/// The port of a relay to a MySQL server, which takes the offer of TLS out of its greeting.
fn without_tls(server: &'static Server) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut upstream = TcpStream::connect(format!("127.0.0.1:{}", server.get("DB_PORT"))).unwrap();
            let mut header = [0; 4];
            upstream.read_exact(&mut header).unwrap();
            let mut greeting = vec![0; usize::from(header[0])];
            upstream.read_exact(&mut greeting).unwrap();
            // The flags follow the version's NUL, a connection id, and 9 bytes of the nonce.
            let flags = greeting.iter().position(|byte| *byte == 0).unwrap() + 14;
            greeting[flags + 1] &= !0x08;
            client.write_all(&[&header[..], &greeting].concat()).unwrap();
            for (from, to) in [(&client, &upstream), (&upstream, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || (copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
            }
        }
    });
    port
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn only_the_preferred_mode_accepts_a_server_without_tls() {
    for user in User::of_each_mysql() {
        let port = without_tls(user.server);
        user.gets_in(&at_port(port, ""));
        for options in ["ssl-mode=REQUIRED", "ssl-ca=$TLS_CA", "ssl-ca=$TLS_CA&ssl-mode=VERIFY_IDENTITY"] {
            user.is_told(&at_port(port, options), "does not support TLS");
        }
    }
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn mysql_takes_a_client_certificate() {
    for user in User::of_each_mysql() {
        let with = |options| by_address("certified:$ODD", options);
        user.is_told(&with(""), "Access denied");
        user.gets_in(&with("ssl-cert=$TLS_CLIENT_CERT&ssl-key=$TLS_CLIENT_KEY"));
        user.is_told(&with("ssl-cert=$TLS_CLIENT_CERT"), "holds no private key");
    }
}
