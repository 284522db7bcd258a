"""HDFS with Kerberos, block tokens, and SASL on the connections to its DataNode."""

from pathlib import Path

from .. import kerberos
from ..hadoop import Properties
from ..kerberos import REALM, Realm
from ..server import State
from ..shell import Variables, Word
from .hdfs import LIGHT_JVM, Hdfs

SUPERUSER = f"hdfs/localhost@{REALM}"
WEB_PAGES = f"HTTP/localhost@{REALM}"
ALICE = f"alice@{REALM}"


class HdfsKerberos(Hdfs):
    jvm_options = LIGHT_JVM

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.realm = Realm(self)

    @classmethod
    def install(cls) -> Path:
        kerberos.install()
        return super().install()

    def start(self) -> Variables:
        if self.is_new:
            self.realm.create({"hdfs": [SUPERUSER, WEB_PAGES], "alice": [ALICE]})
        self.realm.start()
        return super().start()

    def settings(self) -> dict[str, Word]:
        return super().settings() | {
            "KRB5_CONFIG": self.realm.configuration,
            "KINIT": kerberos.program("kinit"),
            "KEYTAB": self.realm.keytab("alice"),
            "PRINCIPAL": ALICE,
        }

    def client_properties(self) -> Properties:
        return {
            **super().client_properties(),
            "hadoop.security.authentication": "kerberos",
            "dfs.namenode.kerberos.principal": SUPERUSER,
            "dfs.datanode.kerberos.principal": SUPERUSER,
            "dfs.data.transfer.protection": "privacy",
        }

    def server_properties(self, node: str) -> Properties:
        return {
            **super().server_properties(node),
            "dfs.block.access.token.enable": "true",
            "dfs.encrypt.data.transfer.cipher.suites": "AES/CTR/NoPadding",
            "dfs.namenode.keytab.file": self.realm.keytab("hdfs"),
            "dfs.datanode.keytab.file": self.realm.keytab("hdfs"),
            "dfs.web.authentication.kerberos.principal": WEB_PAGES,
            "dfs.web.authentication.kerberos.keytab": self.realm.keytab("hdfs"),
            # Lets the DataNode serve its web pages without root or TLS. It still demands SASL for data.
            "ignore.secure.ports.for.testing": "true",
        }

    def node_variables(self, node: str, jvm_options: str = "") -> dict[str, Word]:
        return super().node_variables(node, jvm_options) | {"KRB5_CONFIG": self.realm.configuration}

    def prepare_for_clients(self) -> None:
        if self.is_new:
            self.client("fs", "-mkdir", "-p", "/user/alice")
            self.client("fs", "-chown", "alice", "/user/alice")

    def client(self, *arguments: Word, **variables: Word) -> None:
        super().client(*arguments, KRB5CCNAME=self.realm.log_in("hdfs", SUPERUSER), **variables)
