"""Command lines for Java programs that are run straight from Maven's jars."""

import socket
from pathlib import Path

from .files import write
from .install import java_home
from .processes import LOOPBACK
from .shell import Word

# Starts sooner, at the cost of peak speed.
LIGHT = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]


def opens(module: str, packages: str) -> list[str]:
    """Lets a program reach into the JDK."""
    return [f"--add-opens={module}/{package}=ALL-UNNAMED" for package in packages.split()]


def java(folder: Path, *options: Word) -> list[Word]:
    """A JVM that keeps its temporary files in a server's folder, and never asks DNS."""
    hosts = write(folder / "hosts", f"{LOOPBACK} localhost {socket.gethostname()}\n")
    (folder / "tmp").mkdir(exist_ok=True)
    own_files = [f"-Djdk.net.hosts.file={hosts}", f"-Djava.io.tmpdir={folder / 'tmp'}", "-XX:+PerfDisableSharedMem"]
    return [java_home() / "bin/java", "-Djava.net.preferIPv4Stack=true", *own_files, *options]
