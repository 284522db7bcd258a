"""Debian's MariaDB."""

from pathlib import Path

from ..install import debian_packages
from .mysql import Mysql

PACKAGES = ["mariadb-server", "mariadb-server-core", "mariadb-client", "mariadb-client-core"]
PROGRAMS = ["usr/sbin/mariadbd", "usr/bin/mariadb", "usr/bin/mariadb-install-db"]


def unpacked() -> Path:
    return debian_packages("mariadb", PACKAGES, PROGRAMS)


class Mariadb(Mysql):
    own_options = []

    @classmethod
    def install(cls) -> tuple[Path, Path]:
        return unpacked() / "bin/mariadbd", unpacked() / "bin/mariadb"

    def data_options(self) -> list[str]:
        return [*super().data_options(), f"--basedir={unpacked() / 'root/usr'}"]

    def create(self) -> None:
        # With --user, the script would change the owners of the unpacked plugins.
        options = [option for option in self.data_options() if not option.startswith("--user=")]
        self.run(unpacked() / "bin/mariadb-install-db", *options, "--skip-test-db", "--skip-name-resolve")
