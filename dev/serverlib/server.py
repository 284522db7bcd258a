"""What every kind of server shares: its folder, its nodes and ports, and the steps of a start."""

import json
import shutil
import signal
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .files import write
from .processes import LOOPBACK, Process, reserve_port
from .shell import Failure, Variables, Word, bare_environment, last_lines, run

PATIENCE_SECONDS = 180


class State:
    """What one call of the script leaves for the next."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, record: str) -> dict:
        try:
            return json.loads((self.folder / f"{record}.json").read_text())
        except FileNotFoundError:
            return {}

    def save(self, record: str, entries: Variables | dict) -> None:
        write(self.folder / f"{record}.json", json.dumps(entries, indent=2, default=str))

    def settings(self) -> dict[str, str]:
        """Empty unless the last start went to its end."""
        return self.read("settings")

    def nodes(self) -> dict[str, Process]:
        return {node: Process(**fields) for node, fields in self.read("nodes").items()}

    def is_whole(self) -> bool:
        return bool(self.settings()) and all(process.is_alive() for process in self.nodes().values())

    def kill_all(self) -> None:
        for process in reversed(self.nodes().values()):
            process.stop()
        for file in self.read("litter").values():
            with suppress(OSError):
                Path(file).unlink()

    def delete(self) -> None:
        self.kill_all()
        # A folder that only shares a server's name is not ours to delete.
        if (self.folder / "nodes.json").exists():
            shutil.rmtree(self.folder)


class Server(ABC):
    stop_signal = signal.SIGKILL

    def __init__(self, state: State) -> None:
        self.state = state
        self.folder = state.folder
        self.is_new = not state.settings()
        self.reserved_ports: list[socket.socket] = []
        self.spawned: dict[str, Process] = {}

    @classmethod
    @abstractmethod
    def install(cls) -> object:
        """Fetches whichever of the programs are missing."""

    @abstractmethod
    def start(self) -> Variables:
        """Spawns the nodes, waits until a client can use them, and returns the client's settings.

        It is called again, with `is_new` false and the data in place, after a node has been killed.
        """

    def bring_up(self) -> None:
        self.install()
        if self.is_new:
            self.state.delete()
            self.folder.mkdir()
            self.state.save("nodes", {})
        self.state.save("settings", {})
        try:
            self.state.save("settings", self.start())
        except BaseException:
            self.state.kill_all()
            raise

    def port(self, role: str) -> int:
        """A free port, which stays the same for this role until the server is stopped."""
        ports = self.state.read("ports")
        if role not in ports:
            self.reserved_ports.append(reserve_port())
            ports[role] = self.reserved_ports[-1].getsockname()[1]
            self.state.save("ports", ports)
        return ports[role]

    def address(self, role: str) -> str:
        return f"{LOOPBACK}:{self.port(role)}"

    def log(self, node: str) -> Path:
        return self.folder / f"{node}.log"

    def spawn(self, node: str, *command: Word, **variables: Word) -> None:
        """Does nothing if the node is running."""
        known = self.state.nodes().get(node)
        if known is None or not known.is_alive():
            environment = bare_environment(self.folder) | variables
            process = Process.spawn(command, self.folder, environment, self.log(node), self.stop_signal)
            self.state.save("nodes", self.state.read("nodes") | {node: vars(process)})
            self.spawned[node] = process

    def expect_litter(self, role: str, file: Path) -> None:
        """Names a file that a node makes outside the server's folder, so that a stop removes it."""
        self.state.save("litter", self.state.read("litter") | {role: file})

    def run(self, *command: Word, **variables: Word) -> None:
        environment = bare_environment(self.folder) | variables
        run(*command, folder=self.folder, environment=environment, seconds=PATIENCE_SECONDS)

    def wait_for(self, node: str, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_ready():
            for name, process in self.spawned.items():
                if not process.is_alive():
                    raise self.failure(name, "exited")
            if time.monotonic() > deadline:
                raise self.failure(node, f"was not ready in {PATIENCE_SECONDS} seconds")
            time.sleep(0.2)

    def failure(self, node: str, what_happened: str) -> Failure:
        ending = last_lines(self.log(node).read_text(errors="replace"))
        return Failure(f"{node} of {self.folder.name} {what_happened}. {self.log(node)} ends:\n{ending}")
