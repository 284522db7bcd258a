"""HBase on local files, with one region server that suits benchmarks. The other kinds override parts of it."""

from pathlib import Path

from .. import hbase, jvm
from ..files import write
from ..hadoop import Properties
from ..processes import LOOPBACK, listens
from ..server import Server, State
from ..shell import Variables, Word

SMALL_JVM = ["-Xmx768m", *jvm.LIGHT]


class Hbase(Server):
    region_servers = ["rs1"]
    region_server_options = ["-Xms4g", "-Xmx4g", "-XX:+UseParallelGC"]
    session_milliseconds = 90_000

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.launcher = self.folder / "hbase-java"

    @classmethod
    def install(cls) -> Path:
        return hbase.library()

    def start(self) -> Variables:
        if self.is_new:
            self.configure()
        self.launch("zk", SMALL_JVM, hbase.ZOOKEEPER, self.folder / "zk/zoo.cfg")
        self.wait_for("zk", lambda: listens(self.port("zk")))
        self.launch("master", SMALL_JVM, hbase.MASTER, "start")
        for node in self.region_servers:
            self.launch(node, self.region_server_options, hbase.REGION_SERVER, "start")
        self.wait_for("master", lambda: b"Registering regionserver" in self.log("master").read_bytes())
        self.run(self.launcher, hbase.AWAIT, str(len(self.region_servers)), **self.client_variables())
        return self.settings()

    def settings(self) -> dict[str, Word]:
        return {
            "HBASE_URL": f"hbase://{self.address('zk')}",
            "HBASE_CONF_DIR": self.folder / "client",
            "HBASE_JAVA": self.launcher,
        }

    def client_properties(self) -> Properties:
        return {
            "hbase.cluster.distributed": "true",
            "hbase.zookeeper.quorum": LOOPBACK,
            "hbase.zookeeper.property.clientPort": self.port("zk"),
        }

    def server_properties(self, node: str) -> Properties:
        return {
            **self.client_properties(),
            "hbase.rootdir": (self.folder / "data").as_uri(),
            "hbase.tmp.dir": self.folder / node / "tmp",
            "hbase.unsafe.stream.capability.enforce": "false",
            "hbase.wal.provider": "filesystem",
            "hadoop.security.group.mapping": "org.apache.hadoop.security.NullGroupsMapping",
            "zookeeper.session.timeout": self.session_milliseconds,
            "hbase.master.hostname": "localhost",
            "hbase.unsafe.regionserver.hostname": "localhost",
            "hbase.master.ipc.address": LOOPBACK,
            "hbase.regionserver.ipc.address": LOOPBACK,
            "hbase.master.port" if node == "master" else "hbase.regionserver.port": self.port(node),
            # Maven's jars have no web pages.
            "hbase.master.info.port": -1,
            "hbase.regionserver.info.port": -1,
            "hbase.master.wait.on.regionservers.mintostart": 1,
            "hbase.master.wait.on.regionservers.maxtostart": len(self.region_servers),
            "hbase.regionserver.msginterval": 500,
            # Each step of making or dropping a table waits this long for company.
            "hbase.procedure.remote.dispatcher.delay.msec": 5,
        }

    def zookeeper_properties(self) -> Properties:
        return {
            "dataDir": self.folder / "zk/data",
            "clientPortAddress": LOOPBACK,
            "clientPort": self.port("zk"),
            "tickTime": 500,
            "maxSessionTimeout": 90_000,
            # The limit is for each address, and all clients share one.
            "maxClientCnxns": 0,
            "forceSync": "no",
            "admin.enableServer": "false",
        }

    def configure(self) -> None:
        lines = [f"{name}={value}\n" for name, value in self.zookeeper_properties().items()]
        write(self.folder / "zk/zoo.cfg", "".join(lines))
        for node in ["master", *self.region_servers]:
            hbase.write_configuration(self.folder / node / "conf", self.server_properties(node))
        hbase.write_configuration(self.folder / "client", self.client_properties())
        hbase.write_launcher(self.launcher, self.folder / "client", *self.shared_options())

    def shared_options(self) -> list[str]:
        """For the JVMs of nodes and clients alike."""
        return []

    def client_variables(self) -> Variables:
        return {}

    def launch(self, node: str, jvm_options: list[str], *main: Word) -> None:
        path = f"{hbase.library()}/*:{self.folder / node / 'conf'}"
        options = [*jvm_options, *self.shared_options(), "-Dhadoop.log.level=INFO", "-cp", path]
        self.spawn(node, *hbase.java(self.folder, *options, *main))
