"""Three small Cassandra nodes, of which one that was down stays behind until it is read or repaired."""

from functools import partial

from .cassandra import SMALL_JVM, Cassandra

# That keyspace has three replicas.
READ_FROM_ALL = "consistency all; select * from system_distributed.view_build_status"


class CassandraCluster(Cassandra):
    hosts = {f"n{number}": f"127.0.0.{number}" for number in [1, 2, 3]}
    jvm_options = SMALL_JVM
    tokens_per_node = 4

    def node_configuration(self, node: str) -> dict[str, object]:
        return super().node_configuration(node) | {
            "hinted_handoff_enabled": False,
            # The least that is allowed, so that the others miss a killed node soon.
            "phi_convict_threshold": 5,
        }

    def prepare_for_clients(self) -> None:
        for node, host in self.hosts.items():
            self.wait_for(node, partial(self.accepts, READ_FROM_ALL, f"--via={host}"))
