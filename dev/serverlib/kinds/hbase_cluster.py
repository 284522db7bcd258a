"""HBase with two small region servers, which soon misses a killed one and soon forgets a scanner."""

from ..hadoop import Properties
from .hbase import SMALL_JVM, Hbase

LEASE_MILLISECONDS = 5000


class HbaseCluster(Hbase):
    region_servers = ["rs1", "rs2"]
    region_server_options = SMALL_JVM
    session_milliseconds = 6000

    def server_properties(self, node: str) -> Properties:
        return {
            **super().server_properties(node),
            "hbase.client.scanner.timeout.period": LEASE_MILLISECONDS,
            # How often leases are checked, among other things.
            "hbase.server.thread.wakefrequency": 500,
            # The halves of a split cannot split or merge until the files that they compacted are gone.
            "hbase.hfile.compaction.discharger.interval": 1000,
        }
