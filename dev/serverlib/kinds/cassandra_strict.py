"""A small Cassandra node with a password, the older partitioner, and little patience for reads."""

import secrets
from functools import partial

from ..database import USER
from ..shell import Word
from .cassandra import SMALL_JVM, Cassandra

READ_TIMEOUT = "500ms"
FIRST_LOGIN = ["--user=cassandra", "--password=cassandra"]


class CassandraStrict(Cassandra):
    jvm_options = [*SMALL_JVM, "-Dcassandra.auth_bcrypt_gensalt_log2_rounds=4"]
    partitioner = "RandomPartitioner"
    ring = range(2**127)
    tokens_per_node = 4
    demands_certificate = False

    def password(self) -> str:
        return self.state.read("login")["password"]

    def settings(self) -> dict[str, Word]:
        url = f"cassandra://{USER}:{self.password()}@{self.address('native')}"
        return super().settings() | {"CASSANDRA_URL": url, "DB_PASSWORD": self.password()}

    def configure(self) -> None:
        self.folder.chmod(0o700)
        self.state.save("login", {"password": secrets.token_hex(12)})
        super().configure()

    def client_options(self) -> list[str]:
        return [*super().client_options(), f"--user={USER}", f"--password={self.password()}"]

    def node_configuration(self, node: str) -> dict[str, object]:
        return super().node_configuration(node) | {
            "authenticator": "PasswordAuthenticator",
            "materialized_views_enabled": True,
            "read_request_timeout": READ_TIMEOUT,
            "range_request_timeout": READ_TIMEOUT,
        }

    def prepare_for_clients(self) -> None:
        if self.is_new:
            create = f"create role if not exists {USER} with superuser = true and login = true"
            self.wait_for("n1", partial(self.accepts, f"{create} and password = '{self.password()}'", *FIRST_LOGIN))
        super().prepare_for_clients()
