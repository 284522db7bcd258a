"""Background processes that outlive the script, and the ports that they listen on."""

import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .shell import Failure, Variables, Word

LOOPBACK = "127.0.0.1"
# Below the ports of outgoing connections, one of which could take a killed node's port before it returns.
PORTS = range(20000, 25000)
STOP_SECONDS = 10


class Process:
    def __init__(self, pid: int, birth: str | None, stop_signal: int = signal.SIGKILL) -> None:
        self.pid = pid
        self.birth = birth
        self.stop_signal = stop_signal

    @staticmethod
    def spawn(command: Sequence[Word], folder: Path, environment: Variables, log: Path, stop_signal: int) -> "Process":
        with log.open("ab") as output:
            child = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        return Process(child.pid, birth_of(child.pid), stop_signal)

    def is_alive(self) -> bool:
        return self.birth is not None and birth_of(self.pid) == self.birth

    def children(self) -> list["Process"]:
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            pid = int(entry.name)
            if status_of(pid)[1:2] == [str(self.pid)]:
                found.append(Process(pid, birth_of(pid)))
        return found

    def stop(self) -> None:
        """Gives the process a moment to clean up, if it has a signal for that."""
        if self.stop_signal != signal.SIGKILL and self.is_alive():
            with suppress(ProcessLookupError):
                os.kill(self.pid, self.stop_signal)
            deadline = time.monotonic() + STOP_SECONDS
            while self.is_alive() and time.monotonic() < deadline:
                time.sleep(0.01)
        self.kill()

    def kill(self) -> None:
        """Ends the process and those that it forked, and waits until it has let go of its ports and files."""
        if self.is_alive():
            # PostgreSQL's children each have a process group of their own.
            children = self.children()
            for send in (os.killpg, os.kill):
                with suppress(ProcessLookupError):
                    send(self.pid, signal.SIGKILL)
            for child in children:
                child.kill()
        while self.is_alive():
            time.sleep(0.01)


def status_of(pid: int) -> list[str]:
    """The fields of /proc/PID/stat after the name. Empty if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return []


def birth_of(pid: int) -> str | None:
    """Tells a living process from any other that has had, or will have, its pid."""
    if not (fields := status_of(pid)):
        return None
    state, threads, start_tick = fields[0], fields[17], fields[19]
    if state in "ZX" and int(threads) <= 1:
        return None
    return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {start_tick}"


def reserve_port() -> socket.socket:
    """Binds a free port so that a server can still listen on it, but another start cannot pick it."""
    for port in random.sample(PORTS, 200):
        holder = socket.socket()
        try:
            holder.bind((LOOPBACK, port))
        except OSError:
            holder.close()
            continue
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        return holder
    raise Failure(f"found no free port on {LOOPBACK} from {PORTS[0]} to {PORTS[-1]}")


def listens(port: int, host: str = LOOPBACK) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0
