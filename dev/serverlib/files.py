"""The cache folder, locks, and small generated files."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "quern"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The lock is beside the folder, so that its holder may delete the folder."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def write(file: Path, text: str, mode: int = 0o644) -> Path:
    """Replaces a file in one step, since a running process may be reading it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.draft")
    draft.write_text(text)
    draft.chmod(mode)
    return draft.replace(file)


def write_script(file: Path, body: str, mode: int = 0o755) -> Path:
    return write(file, f"#!/bin/sh\n{body}", mode)
