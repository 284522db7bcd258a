"""A certificate authority of its own for one server, and the certificates that it signs."""

from pathlib import Path

from .files import write
from .server import Server
from .shell import Word

CERTIFIED_USER = "certified"
NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
EXTENSIONS = """\
[req]
distinguished_name = name
[name]
[authority]
basicConstraints = critical, CA:TRUE
keyUsage = keyCertSign
[server]
basicConstraints = CA:FALSE
subjectAltName = DNS:localhost
[client]
basicConstraints = CA:FALSE
"""


class Certificates:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.folder = server.folder / "tls"

    def certificate(self, holder: str) -> Path:
        return self.folder / f"{holder}.crt"

    def key(self, holder: str) -> Path:
        return self.folder / f"{holder}.key"

    def create(self) -> None:
        write(self.folder / "openssl.cnf", EXTENSIONS)
        self.issue("ca", "quern test CA", "authority")
        self.issue("other-ca", "quern other CA", "authority")
        signed = ["-CA", self.certificate("ca"), "-CAkey", self.key("ca")]
        self.issue("server", "localhost", "server", *signed)
        self.issue("client", CERTIFIED_USER, "client", *signed)

    def issue(self, holder: str, name: str, extensions: str, *signer: Word) -> None:
        contents = ["-config", self.folder / "openssl.cnf", "-extensions", extensions, "-subj", f"/CN={name}"]
        files = ["-keyout", self.key(holder), "-out", self.certificate(holder)]
        self.server.run("openssl", "req", "-x509", "-days", "3650", *NEW_KEY, *contents, *signer, *files)

    def settings(self) -> dict[str, Word]:
        return {
            "TLS_CA": self.certificate("ca"),
            "TLS_OTHER_CA": self.certificate("other-ca"),
            "TLS_CLIENT_CERT": self.certificate("client"),
            "TLS_CLIENT_KEY": self.key("client"),
        }
