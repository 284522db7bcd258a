"""SQLite's own shell, set to print as the clients of the SQL servers do."""

import shutil
from pathlib import Path

from .files import write_script
from .install import debian_packages, once
from .shell import quote

OPTIONS = "-init /dev/null -batch -bail -noheader -list -separator '\t' -nullvalue NULL"


def install() -> Path:
    shell = shutil.which("sqlite3") or debian_packages("sqlite", ["sqlite3"], ["usr/bin/sqlite3"]) / "bin/sqlite3"
    body = f'exec {quote(shell)} {OPTIONS} "$@"\n'

    def fill(folder: Path) -> None:
        write_script(folder / "sql", body)

    return once("sqlite-script", body, fill) / "sql"
