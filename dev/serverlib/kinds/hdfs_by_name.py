"""HDFS whose DataNode answers at its host name and not at its address, as one in a container does.

A NameNode hands out the address that a DataNode called it from. This one calls through a relay.
"""

import sys
from pathlib import Path

from ..hadoop import Properties
from ..shell import Variables
from .hdfs import LIGHT_JVM, Hdfs

RELAY = Path(__file__).parents[1] / "relay.py"
RELAY_SOURCE = "127.0.0.2"


class HdfsByName(Hdfs):
    jvm_options = LIGHT_JVM

    def start(self) -> Variables:
        ports = [str(self.port(role)) for role in ["relay", "nn1.rpc"]]
        self.spawn("relay", sys.executable, "-I", RELAY, *ports, RELAY_SOURCE)
        return super().start()

    def hosts(self) -> str:
        return f"{super().hosts()}{RELAY_SOURCE} relay\n"

    def client_properties(self) -> Properties:
        return {**super().client_properties(), "dfs.client.use.datanode.hostname": "true"}

    def server_properties(self, node: str) -> Properties:
        detour = {"dfs.namenode.rpc-address": self.address("relay")} if node in self.datanodes else {}
        return {**super().server_properties(node), **detour}
