"""Debian's PostgreSQL."""

import functools
import os
import shutil
import signal
from pathlib import Path

from ..certificates import CERTIFIED_USER
from ..database import DATABASE, NODE, USER, Database
from ..files import write
from ..install import debian_packages
from ..processes import LOOPBACK
from ..shell import Word

PROGRAMS = [f"usr/lib/postgresql/*/bin/{name}" for name in ["initdb", "postgres", "psql"]]
STAND_IN = 65534
# PostgreSQL refuses to run as root. Its stand-in keeps root's access to files, since root's home is closed.
AS_STAND_IN = [
    *f"setpriv --reuid={STAND_IN} --regid={STAND_IN} --clear-groups --securebits=+no_setuid_fixup".split(),
    *"--inh-caps=-all,+dac_override --ambient-caps=+dac_override".split(),
]
ACCESS_RULES = f"""\
hostssl   all {CERTIFIED_USER} all cert
hostnossl all tls_only all reject
hostssl   all plain_only all reject
host      all all all scram-sha-256
local     all all scram-sha-256
"""


@functools.cache
def programs() -> Path:
    installed = [server.parent for server in Path("/").glob(PROGRAMS[1])]
    if installed:
        return max(installed, key=lambda folder: float(folder.parent.name))
    return debian_packages("postgres", ["postgresql", "?name(^postgresql-client-[0-9]+$)"], PROGRAMS) / "bin"


class Postgres(Database):
    scheme = "postgres"
    # After SIGKILL its shared memory would stay.
    stop_signal = signal.SIGQUIT

    @classmethod
    def install(cls) -> Path:
        return programs()

    def program(self, name: str) -> list[Word]:
        return [*(AS_STAND_IN if os.geteuid() == 0 else []), programs() / name]

    def create(self) -> None:
        self.data.mkdir()
        if os.geteuid() == 0:
            shutil.chown(self.data, STAND_IN, STAND_IN)
        write(self.folder / "pgpass", f"*:*:*:{USER}:{self.password()}\n", 0o600)
        login = [f"--username={USER}", f"--pwfile={write(self.folder / 'password', self.password())}"]
        options = ["--auth=scram-sha-256", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        self.run(*self.program("initdb"), *login, *options, self.data)
        write(self.data / "pg_hba.conf", ACCESS_RULES)

    def launch(self) -> None:
        settings = {
            "listen_addresses": LOOPBACK,
            "port": self.port(NODE),
            "unix_socket_directories": self.socket(),
            "shared_buffers": "2GB",
            # In POSIX's notation, where east is negative.
            "timezone": "<+08>-08",
            "ssl": "on",
            "ssl_ca_file": self.tls.certificate("ca"),
            "ssl_cert_file": self.tls.certificate("server"),
            "ssl_key_file": self.tls.key("server"),
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        self.spawn(NODE, *self.program("postgres"), "-D", self.data, *options)
        self.wait_for(NODE, lambda: self.client_succeeds("--dbname=postgres"))
        if self.is_new:
            self.run(self.script, "--dbname=postgres", f"--command=create database {DATABASE}")

    def client(self) -> list[Word]:
        login = {"HOST": LOOPBACK, "PORT": self.port(NODE), "USER": USER, "DATABASE": DATABASE}
        variables = login | {"PASSFILE": self.folder / "pgpass", "SSLMODE": "disable", "CLIENTENCODING": "UTF8"}
        return [
            *(f"PG{name}={value}" for name, value in variables.items()),
            programs() / "psql",
            *"--no-psqlrc --no-password --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1".split(),
            "--field-separator=\t",
            "--pset=null=NULL",
        ]

    def socket(self) -> Path:
        return self.folder
