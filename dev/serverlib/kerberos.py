"""A Kerberos realm of its own for one server, kept by MIT's KDC."""

import functools
import secrets
from pathlib import Path

from .files import write
from .install import debian_packages
from .processes import listens
from .server import Server
from .shell import Word

REALM = "QUERN.TEST"
# libverto looks for its event loop in its own folder, so both are unpacked even if the machine has one.
PACKAGES = ["krb5-kdc", "krb5-admin-server", "krb5-user", "libverto1", "libverto-libev1"]
PROGRAMS = ["usr/bin/kinit", "usr/sbin/kadmin.local", "usr/sbin/kdb5_util", "usr/sbin/krb5kdc"]


@functools.cache
def install() -> Path:
    return debian_packages("kerberos", PACKAGES, PROGRAMS)


def program(name: str) -> Path:
    return install() / "bin" / name


class Realm:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.folder = server.folder / "kdc"
        self.configuration = self.folder / "krb5.conf"

    def variables(self) -> dict[str, Word]:
        return {"KRB5_CONFIG": self.configuration, "KRB5_KDC_PROFILE": self.folder / "kdc.conf"}

    def keytab(self, user: str) -> Path:
        return self.folder / f"{user}.keytab"

    def create(self, keytabs: dict[str, list[str]]) -> None:
        """Makes the database, and for each user a keytab that holds their principals."""
        write(self.configuration, self.client_profile())
        write(self.folder / "kdc.conf", self.kdc_profile())
        self.server.run(program("kdb5_util"), "create", "-s", "-P", secrets.token_hex(), **self.variables())
        for user, principals in keytabs.items():
            for principal in principals:
                self.administer("add_principal", "-randkey", principal)
            self.administer("ktadd", "-k", self.keytab(user), *principals)

    def administer(self, *request: Word) -> None:
        self.server.run(program("kadmin.local"), "-p", "admin", *request, **self.variables())

    def start(self) -> None:
        self.server.spawn("kdc", program("krb5kdc"), "-n", **self.variables())
        self.server.wait_for("kdc", lambda: listens(self.server.port("kdc")))

    def log_in(self, user: str, principal: str) -> str:
        """Returns a value for KRB5CCNAME."""
        tickets = f"FILE:{self.folder / user}.tickets"
        self.server.run(program("kinit"), "-c", tickets, "-kt", self.keytab(user), principal, **self.variables())
        return tickets

    def client_profile(self) -> str:
        return f"""\
[libdefaults]
    default_realm = {REALM}
    # A kinit without KRB5CCNAME must not replace the user's real tickets.
    default_ccache_name = FILE:{self.folder}/default.tickets
    dns_lookup_kdc = false
    dns_lookup_realm = false
    dns_uri_lookup = false
    dns_canonicalize_hostname = false
    qualify_shortname = ""
    rdns = false
    udp_preference_limit = 1
[realms]
    {REALM} = {{
        kdc = {self.server.address("kdc")}
    }}
[domain_realm]
    localhost = {REALM}
"""

    def kdc_profile(self) -> str:
        return f"""\
[kdcdefaults]
    kdc_listen = {self.server.address("kdc")}
    kdc_tcp_listen = {self.server.address("kdc")}
[realms]
    {REALM} = {{
        database_name = {self.folder}/principals
        key_stash_file = {self.folder}/master-key
    }}
[dbmodules]
    db_module_dir = {next(install().glob("root/usr/lib/*/krb5/plugins/kdb"))}
[logging]
    default = STDERR
"""
