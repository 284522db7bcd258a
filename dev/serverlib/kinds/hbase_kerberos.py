"""HBase that turns away clients without Kerberos. Its ZooKeeper is open to all."""

from pathlib import Path

from .. import kerberos
from ..hadoop import Properties
from ..kerberos import REALM, Realm
from ..server import State
from ..shell import Variables
from .hbase import SMALL_JVM, Hbase

SUPERUSER = f"hbase/localhost@{REALM}"


class HbaseKerberos(Hbase):
    region_server_options = SMALL_JVM

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.realm = Realm(self)

    @classmethod
    def install(cls) -> Path:
        kerberos.install()
        return super().install()

    def start(self) -> Variables:
        if self.is_new:
            self.realm.create({"hbase": [SUPERUSER]})
        self.realm.start()
        return super().start()

    def client_properties(self) -> Properties:
        return {
            **super().client_properties(),
            "hadoop.security.authentication": "kerberos",
            "hbase.security.authentication": "kerberos",
            "hbase.master.kerberos.principal": SUPERUSER,
            "hbase.regionserver.kerberos.principal": SUPERUSER,
        }

    def server_properties(self, node: str) -> Properties:
        keytabs = {f"hbase.{role}.keytab.file": self.realm.keytab("hbase") for role in ["master", "regionserver"]}
        return {**super().server_properties(node), **keytabs}

    def shared_options(self) -> list[str]:
        return [f"-Djava.security.krb5.conf={self.realm.configuration}"]

    def client_variables(self) -> Variables:
        return {"KRB5CCNAME": self.realm.log_in("hbase", SUPERUSER)}
