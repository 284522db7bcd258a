"""One Cassandra node that suits benchmarks. The other kinds of Cassandra override parts of it."""

import json
from functools import partial
from pathlib import Path

from .. import cassandra, jvm
from ..certificates import Certificates
from ..files import write, write_script
from ..processes import LOOPBACK, listens
from ..server import Server, State
from ..shell import Failure, Variables, Word, command_line

# What was written survives a kill without fsync.
SMALL_JVM = ["-Xmx768m", *jvm.LIGHT, "-Dcassandra.skip_sync=true"]


class Cassandra(Server):
    hosts = {"n1": LOOPBACK}
    # A new table costs a third as much if the schema is not flushed for it, but a kill may then lose it.
    jvm_options = ["-Xmx4g", "-XX:+UseParallelGC", "-Dcassandra.test.flush_local_schema_changes=false"]
    partitioner = "Murmur3Partitioner"
    ring = range(-(2**63), 2**63)
    tokens_per_node = 16
    # Cassandra cannot ask for a client's certificate without demanding it.
    demands_certificate = True

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.tls = Certificates(self)
        self.script = self.folder / "cql"

    @classmethod
    def install(cls) -> tuple[Path, Path]:
        return cassandra.library(), cassandra.driver()

    def start(self) -> Variables:
        if self.is_new:
            self.configure()
        for node in self.hosts:
            self.spawn(node, *cassandra.java(self.folder, *self.node_options(node), cassandra.DAEMON))
        for node, host in self.hosts.items():
            self.wait_for(node, partial(listens, self.port("native"), host))
        self.prepare_for_clients()
        return self.settings()

    def settings(self) -> dict[str, Word]:
        return self.tls.settings() | {
            "CASSANDRA_URL": f"cassandra://{self.address('native')}",
            "CASSANDRA_PORT": str(self.port("native")),
            "CASSANDRA_LOG": self.log("n1"),
            "CASSANDRA_DATA": self.folder / "n1/data",
            "CQL": self.script,
            "NODETOOL": self.folder / "nodetool",
            "SSTABLEDUMP": self.folder / "sstabledump",
        }

    def configure(self) -> None:
        self.tls.create()
        identity = self.tls.key("server").read_text() + self.tls.certificate("server").read_text()
        write(self.tls.folder / "server.pem", identity, 0o600)
        for node in self.hosts:
            write(self.folder / node / "cassandra.yaml", json.dumps(self.node_configuration(node), indent=2))
            (self.folder / node / "triggers").mkdir()
        tool = partial(cassandra.java, self.folder, *jvm.LIGHT)
        clients = {
            "cql": cassandra.cql(f"--hosts={','.join(self.hosts.values())}", *self.client_options()),
            "nodetool": tool(cassandra.NODETOOL, "--host", LOOPBACK, "--port", str(self.port("n1.jmx"))),
            "sstabledump": tool(*self.node_places("n1"), cassandra.SSTABLEDUMP),
        }
        for name, words in clients.items():
            write_script(self.folder / name, f'exec {command_line(*words)} "$@"\n', 0o700)

    def client_options(self) -> list[str]:
        return [f"--port={self.port('native')}"]

    def node_configuration(self, node: str) -> dict[str, object]:
        seeds = ",".join(self.hosts.values())
        return {
            "cluster_name": self.folder.name,
            "partitioner": f"org.apache.cassandra.dht.{self.partitioner}",
            "num_tokens": self.tokens_per_node,
            "initial_token": ",".join(map(str, self.tokens(node))),
            "endpoint_snitch": "SimpleSnitch",
            "seed_provider": [
                {"class_name": "org.apache.cassandra.locator.SimpleSeedProvider", "parameters": [{"seeds": seeds}]}
            ],
            "listen_address": self.hosts[node],
            "rpc_address": self.hosts[node],
            "storage_port": self.port("storage"),
            "native_transport_port": self.port("native"),
            "commitlog_sync": "periodic",
            "commitlog_sync_period": "10000ms",
            "auto_bootstrap": False,
            "auto_snapshot": False,
            "crypto_provider": {"class_name": "org.apache.cassandra.security.JREProvider"},
            "client_encryption_options": {
                "enabled": True,
                "optional": True,
                "require_client_auth": self.demands_certificate,
                "ssl_context_factory": {"class_name": "org.apache.cassandra.security.PEMBasedSslContextFactory"},
                "keystore": str(self.tls.folder / "server.pem"),
                "truststore": str(self.tls.certificate("ca")),
            },
        }

    def tokens(self, node: str) -> range:
        """Evenly spread, and none at an end of the ring, so that one range wraps round it."""
        step = (self.ring.stop - self.ring.start) // (self.tokens_per_node * len(self.hosts))
        return self.ring[step // 2 :: step][list(self.hosts).index(node) :: len(self.hosts)]

    def node_places(self, node: str) -> list[str]:
        home = self.folder / node
        return [
            f"-Dcassandra.config={(home / 'cassandra.yaml').as_uri()}",
            f"-Dcassandra.storagedir={home}",
            f"-Dcassandra.triggers_dir={home / 'triggers'}",
        ]

    def node_options(self, node: str) -> list[str]:
        return [
            # Cassandra locks the heap that it starts with into memory, which takes seconds for each GB.
            "-Xms192m",
            *self.jvm_options,
            *self.node_places(node),
            f"-javaagent:{next(cassandra.library().glob('jamm-*.jar'))}",
            f"-Dcassandra.jmx.local.port={self.port(f'{node}.jmx')}",
            "-Dlog.level=INFO",
            "-Dcassandra-foreground=yes",
            "-Dcassandra.skip_wait_for_gossip_to_settle=0",
            "-Dcassandra.ring_delay_ms=1000",
            "-Dcassandra.superuser_setup_delay_ms=0",
        ]

    def prepare_for_clients(self) -> None:
        """Runs once all nodes listen."""
        self.wait_for("n1", partial(self.accepts, "select key from system.local"))

    def cql(self, statements: str, *options: str) -> None:
        self.run("sh", "-c", 'printf %s "$STATEMENTS" | "$@"', "sh", self.script, *options, STATEMENTS=statements)

    def accepts(self, statements: str, *options: str) -> bool:
        try:
            self.cql(statements, *options)
        except Failure:
            return False
        return True
