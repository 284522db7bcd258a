"""MySQL from conda-forge. MariaDB overrides parts of it."""

import getpass
from pathlib import Path

from ..database import DATABASE, NODE, USER, Database
from ..files import write
from ..install import conda_package
from ..processes import LOOPBACK
from ..shell import Word

VERSION = "9.6.0"


class Mysql(Database):
    scheme = "mysql"
    own_options = ["--mysqlx=OFF", "--local-infile"]

    @classmethod
    def install(cls) -> tuple[Path, Path]:
        """The server and the client."""
        server, client = (conda_package(f"mysql-{part}", VERSION) for part in ["server", "client"])
        return server / "bin/mysqld", client / "bin/mysql"

    def data_options(self) -> list[str]:
        return ["--no-defaults", f"--datadir={self.data}", f"--user={getpass.getuser()}"]

    def create(self) -> None:
        self.run(self.install()[0], *self.data_options(), "--initialize-insecure")

    def launch(self) -> None:
        setup = f"""\
create database if not exists {DATABASE};
create user if not exists {USER} identified by '{self.password()}';
grant all on *.* to {USER} with grant option;
alter user root@localhost account lock;
"""
        options = [
            f"--init-file={write(self.folder / 'setup.sql', setup)}",
            f"--bind-address={LOOPBACK}",
            f"--port={self.port(NODE)}",
            f"--socket={self.socket()}",
            "--skip-name-resolve",
            "--skip-log-bin",
            "--innodb-buffer-pool-size=3G",
            "--character-set-server=utf8mb4",
            "--default-time-zone=+08:00",
            f"--ssl-ca={self.tls.certificate('ca')}",
            f"--ssl-cert={self.tls.certificate('server')}",
            f"--ssl-key={self.tls.key('server')}",
        ]
        self.spawn(NODE, self.install()[0], *self.data_options(), *options, *self.own_options)
        self.wait_for(NODE, self.client_succeeds)

    def client(self) -> list[Word]:
        login = f"[client]\nuser={USER}\npassword={self.password()}\nsocket={self.socket()}\n"
        return [
            # MySQL's client reads .mylogin.cnf there, whatever its options say.
            f"HOME={self.folder}",
            self.install()[1],
            f"--defaults-file={write(self.folder / 'client.cnf', login, 0o600)}",
            f"--database={DATABASE}",
            *"--batch --raw --skip-column-names --default-character-set=utf8mb4".split(),
            *"--local-infile --max-allowed-packet=1G".split(),
        ]

    def socket(self) -> Path:
        return self.folder / "socket"
