"""What the SQL servers share: one node, a superuser with a password, TLS, and a script that runs SQL."""

import secrets
from abc import abstractmethod
from pathlib import Path

from .certificates import Certificates
from .files import write_script
from .server import Server, State
from .shell import Failure, Variables, Word, quote

USER = DATABASE = "quern"
NODE = "db"


class Database(Server):
    scheme: str

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.tls = Certificates(self)
        self.data = self.folder / "data"
        self.script = self.folder / "sql"

    @abstractmethod
    def create(self) -> None:
        """Makes the data folder and the configuration."""

    @abstractmethod
    def launch(self) -> None:
        """Spawns the node, and waits until the user can log in to the database."""

    @abstractmethod
    def client(self) -> list[Word]:
        """The command line of the server's own client."""

    @abstractmethod
    def socket(self) -> Path:
        """What a client names to reach the Unix socket."""

    def start(self) -> Variables:
        if self.is_new:
            # A superuser can read and write the files of whoever started the server.
            self.folder.chmod(0o700)
            self.state.save("login", {"password": secrets.token_hex(12)})
            self.tls.create()
            # Without the caller's variables, which the clients would obey.
            write_script(self.script, f'exec env -i LANG=C.UTF-8 {" ".join(map(quote, self.client()))} "$@"\n')
            self.create()
        # A killed server that nobody has reaped yet would seem to hold its locks.
        for lock in [*self.folder.glob("*.lock"), *self.data.glob("*.pid")]:
            lock.unlink()
        self.launch()
        return self.tls.settings() | {
            "DATABASE_URL": f"{self.scheme}://{USER}:{self.password()}@{self.address(NODE)}/{DATABASE}",
            "DB_PORT": str(self.port(NODE)),
            "DB_PASSWORD": self.password(),
            "DB_SOCKET": self.socket(),
            "SQL": self.script,
        }

    def password(self) -> str:
        return self.state.read("login")["password"]

    def client_succeeds(self, *arguments: Word) -> bool:
        try:
            self.run(self.script, *arguments)
        except Failure:
            return False
        return True
