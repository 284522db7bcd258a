//! The example from MySQL to MySQL, checked with MySQL's own client.

use quern_testkit::{Server, stdout_of};

#[test]
#[ignore = "needs a server: run dev/test"]
fn ages() {
    let mysql = Server::start("mysql");
    let sql = |statements: &str| stdout_of(mysql.command(mysql.get("SQL")).args(["-e", statements]));
    sql("DROP TABLE IF EXISTS persion, state;
         CREATE TABLE persion (name varchar(20), age int); INSERT INTO persion VALUES ('ann', 20), ('ann', 31), ('bo', 7);
         CREATE TABLE state (p_name varchar(20), p_age int)");
    let database = mysql.get("DATABASE_URL");
    let urls = [format!("{database}?query=select name, age from persion"), format!("{database}/state")];
    stdout_of(mysql.command(env!("CARGO_BIN_EXE_ages")).args(urls));
    assert_eq!(sql("SELECT * FROM state ORDER BY 1, 2"), "ann\t120\nann\t131\nbo\t107\n");
}
