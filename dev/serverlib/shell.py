"""Runs commands that end by themselves."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

Word = str | Path
Variables = Mapping[str, Word]


class Failure(Exception):
    """Ends the script with a message and no traceback."""


def report(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)


def last_lines(text: str) -> str:
    return "\n".join(text.splitlines()[-25:])


def quote(word: Word) -> str:
    return shlex.quote(str(word))


def command_line(*words: Word) -> str:
    return " ".join(map(quote, words))


def bare_environment(home: Path) -> dict[str, Word]:
    """Leaves out the user's own keys, proxies and configuration, which could lead to their real servers."""
    return {"PATH": os.environ.get("PATH", os.defpath), "LANG": "C.UTF-8", "HOME": home}


def run(*command: Word, folder: Path, environment: Variables = os.environ, seconds: float | None = None) -> None:
    """Shows what the command printed only if it fails."""
    line = command_line(*command)
    try:
        result = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            timeout=seconds,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except subprocess.TimeoutExpired as late:
        raise Failure(f"{line} did not end:\n{last_lines((late.output or b'').decode(errors='replace'))}") from None
    if result.returncode != 0:
        raise Failure(f"{line} failed:\n{last_lines(result.stdout.decode(errors='replace'))}")
