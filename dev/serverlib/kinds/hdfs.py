"""HDFS with one NameNode and one DataNode. The other kinds of HDFS override parts of it."""

import http.client
import json
import socket
from contextlib import closing
from functools import partial
from pathlib import Path

from .. import hadoop
from ..files import write
from ..hadoop import Properties
from ..processes import LOOPBACK
from ..server import Server
from ..shell import Variables, Word

NAMENODE = "org.apache.hadoop.hdfs.server.namenode.NameNode"
DATANODE = "org.apache.hadoop.hdfs.server.datanode.DataNode"
# Starts sooner, at the cost of peak speed.
LIGHT_JVM = "-Xmx256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1"


class Hdfs(Server):
    namenodes = ["nn1"]
    datanodes = ["dn1"]
    jvm_options = ""

    @classmethod
    def install(cls) -> Path:
        return hadoop.install()

    def start(self) -> Variables:
        if self.is_new:
            self.configure()
            self.format()
        for nodes, main in [(self.namenodes, NAMENODE), (self.datanodes, DATANODE)]:
            for node in nodes:
                self.spawn(node, self.launcher(), main, **self.node_variables(node))
        for node in self.datanodes:
            self.wait_for(node, partial(self.has_registered, node))
        for node in self.namenodes:
            self.wait_for(node, partial(self.has_all_datanodes, node))
        self.prepare_for_clients()
        self.client("fs", "-put", "-f", (self.folder / "hosts").as_uri(), "/.started")
        return self.settings()

    def url(self) -> str:
        return f"hdfs://{self.address('nn1.rpc')}"

    def settings(self) -> dict[str, Word]:
        return {"HDFS_URL": self.url(), "HADOOP_HOME": hadoop.install(), "HADOOP_CONF_DIR": self.folder / "client"}

    def client_properties(self) -> Properties:
        return {"fs.defaultFS": self.url(), "dfs.replication": 1}

    def server_properties(self, node: str) -> Properties:
        shared = {
            **self.client_properties(),
            "hadoop.tmp.dir": self.folder / node,
            "hadoop.security.group.mapping": "org.apache.hadoop.security.NullGroupsMapping",
            "dfs.heartbeat.interval": "1s",
        }
        if node in self.namenodes:
            return shared | {
                "dfs.namenode.name.dir": (self.folder / node / "name").as_uri(),
                "dfs.namenode.http-address": self.address(f"{node}.http"),
                "dfs.namenode.fs-limits.min-block-size": 512,
                "dfs.namenode.safemode.extension": 0,
            }
        return shared | {
            "dfs.datanode.data.dir": self.folder / node / "data",
            "dfs.datanode.hostname": "localhost",
            "dfs.datanode.address": self.address(f"{node}.data"),
            "dfs.datanode.ipc.address": self.address(f"{node}.rpc"),
            "dfs.datanode.http.address": self.address(f"{node}.http"),
        }

    def hosts(self) -> str:
        """All the names that the nodes know, so that they never ask DNS."""
        return f"{LOOPBACK} localhost {socket.gethostname()}\n"

    def configure(self) -> None:
        write(self.folder / "hosts", self.hosts())
        (self.folder / "tmp").mkdir()
        hadoop.write_configuration(self.folder / "client", self.client_properties())
        for node in self.namenodes + self.datanodes:
            folder = hadoop.write_configuration(self.folder / node / "conf", self.server_properties(node))
            # A node will not start without the folders of its web pages, which Maven's jars leave out.
            for pages in ["hdfs", "datanode", "static"]:
                (folder / "webapps" / pages).mkdir(parents=True)

    def format(self) -> None:
        self.run(self.launcher(), NAMENODE, "-format", "-nonInteractive", **self.node_variables("nn1", LIGHT_JVM))

    def prepare_for_clients(self) -> None:
        """Runs once all nodes are up, before the trial write."""

    def launcher(self) -> Path:
        return hadoop.install() / "bin/hadoop"

    def node_variables(self, node: str, jvm_options: str = "") -> dict[str, Word]:
        # The paths are relative because HADOOP_OPTS is split at spaces.
        own_files = "-Djdk.net.hosts.file=hosts -Djava.io.tmpdir=tmp -XX:+PerfDisableSharedMem"
        options = f"{jvm_options or self.jvm_options} {own_files} -Dhadoop.log.level=INFO"
        return {"HADOOP_CONF_DIR": self.folder / node / "conf", "HADOOP_OPTS": options}

    def client(self, *arguments: Word, **variables: Word) -> None:
        self.run(self.launcher(), *arguments, **self.settings(), HADOOP_OPTS=LIGHT_JVM, **variables)

    def metrics(self, node: str, bean: str) -> dict:
        """Empty until the node answers."""
        try:
            with closing(http.client.HTTPConnection(self.address(f"{node}.http"), timeout=10)) as connection:
                connection.request("GET", f"/jmx?qry=Hadoop:{bean}")
                return json.load(connection.getresponse())["beans"][0]
        except (OSError, http.client.HTTPException, ValueError, LookupError):
            return {}

    def has_registered(self, datanode: str) -> bool:
        """A NameNode takes minutes to miss a killed DataNode, so only the DataNode can tell that it is back."""
        metrics = self.metrics(datanode, "service=DataNode,name=DataNodeInfo")
        links = json.loads(metrics.get("BPServiceActorInfo", "[]"))
        return sum(link["ActorState"] == "RUNNING" for link in links) == len(self.namenodes)

    def has_all_datanodes(self, namenode: str) -> bool:
        metrics = self.metrics(namenode, "service=NameNode,name=NameNodeInfo")
        live = json.loads(metrics.get("LiveNodes", "{}")).values()
        return metrics.get("Safemode") == "" and sum(node["capacity"] > 0 for node in live) == len(self.datanodes)
