"""HDFS with an active and a standby NameNode, and one DataNode more than the replication needs."""

import shutil

from ..hadoop import Properties
from .hdfs import LIGHT_JVM, Hdfs

SERVICE = "quern"
FAILOVER = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"


class HdfsHa(Hdfs):
    namenodes = ["nn1", "nn2"]
    datanodes = ["dn1", "dn2", "dn3", "dn4"]
    jvm_options = LIGHT_JVM

    def url(self) -> str:
        return f"hdfs://{SERVICE}"

    def client_properties(self) -> Properties:
        return {
            **super().client_properties(),
            "dfs.replication": 3,
            "dfs.nameservices": SERVICE,
            f"dfs.ha.namenodes.{SERVICE}": ",".join(self.namenodes),
            f"dfs.client.failover.proxy.provider.{SERVICE}": FAILOVER,
            **{f"dfs.namenode.rpc-address.{SERVICE}.{node}": self.address(f"{node}.rpc") for node in self.namenodes},
        }

    def server_properties(self, node: str) -> Properties:
        shared = {
            **super().server_properties(node),
            **{f"dfs.namenode.http-address.{SERVICE}.{each}": self.address(f"{each}.http") for each in self.namenodes},
        }
        if node in self.datanodes:
            return shared
        return shared | {
            "fs.trash.interval": 24 * 60,
            "dfs.ha.namenode.id": node,
            "dfs.namenode.shared.edits.dir": (self.folder / "edits").as_uri(),
            # With so few DataNodes, passing over a busy one leaves a pipeline short.
            "dfs.namenode.redundancy.considerLoad": "false",
        }

    def format(self) -> None:
        super().format()
        shutil.copytree(self.folder / "nn1/name", self.folder / "nn2/name")

    def prepare_for_clients(self) -> None:
        roles = [self.metrics(node, "service=NameNode,name=NameNodeStatus").get("State") for node in self.namenodes]
        if "active" not in roles:
            self.client("org.apache.hadoop.hdfs.tools.DFSHAAdmin", "-transitionToActive", "nn1")
