"""Fetches programs into the user's cache folder, once, through the machine's package managers."""

import getpass
import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from .files import CACHE, locked, write, write_script
from .shell import Failure, quote, report, run

COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def once(name: str, recipe: object, fill: Callable[[Path], None]) -> Path:
    """A folder that `fill` has filled. Another recipe gets another folder, so old checkouts keep working."""
    folder = CACHE / "programs" / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]}"
    # Filled in place and then marked, because conda's programs cannot be moved.
    mark = folder / ".installed"
    with locked(folder):
        if not mark.exists():
            report(f"installing {name}")
            shutil.rmtree(folder, ignore_errors=True)
            fill(folder)
            mark.touch()
    return folder


def conda_package(name: str, version: str, *options: str) -> Path:
    """The prefix of one package from conda-forge."""

    def fill(prefix: Path) -> None:
        conda = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
        if conda is None:
            raise Failure(f"{name} comes from conda-forge: put micromamba, mamba or conda on the PATH")
        channel = ["--override-channels", "--channel", "conda-forge"]
        run(conda, "create", "--yes", "--prefix", prefix, *channel, *options, f"{name}=={version}", folder=CACHE)

    return once(name, (version, options), fill)


def python_package(name: str, version: str) -> Path:
    """A folder for PYTHONPATH with one package from PyPI, and none of those that it asks for."""

    def fill(folder: Path) -> None:
        options = ["--quiet", "--no-deps", "--only-binary=:all:", f"--target={folder}"]
        run(sys.executable, "-m", "pip", "install", *options, f"{name}=={version}", folder=CACHE)

    return once(name, (version, sys.implementation.cache_tag), fill)


def java_home() -> Path:
    """A JDK 17, which is the newest that Hadoop's servers run on."""
    on_path = shutil.which("javac")
    for home in filter(None, [os.environ.get("JAVA_HOME"), on_path and Path(on_path).resolve().parents[1]]):
        release = Path(home, "release")
        if Path(home, "bin/javac").exists() and release.exists() and 'JAVA_VERSION="17' in release.read_text():
            return Path(home)
    return conda_package("openjdk", "17.0.18") / "lib/jvm"


def jars(name: str, artifacts: list[str]) -> Path:
    """A folder with the jars of each `group:artifact:version` and of all that it needs."""

    def fill(folder: Path) -> None:
        maven = shutil.which("mvn") or conda_package("maven", "3.9.16", "--no-deps") / "bin/mvn"
        write(folder / "pom.xml", pom(name, artifacts))
        # Java takes the home folder from the password file, where a service account has none.
        options = [f"-Duser.home={Path.home()}", "-DincludeScope=runtime", "-DoutputDirectory=lib"]
        environment = os.environ | {"JAVA_HOME": str(java_home())}
        run(maven, "--batch-mode", "--quiet", *options, COPY_JARS, folder=folder, environment=environment)

    return once(f"{name}-jars", artifacts, fill) / "lib"


def pom(name: str, artifacts: list[str]) -> str:
    def coordinates(artifact: str) -> str:
        parts = zip(["groupId", "artifactId", "version"], artifact.split(":"), strict=True)
        return "".join(f"<{tag}>{value}</{tag}>" for tag, value in parts)

    needs = "".join(f"<dependency>{coordinates(artifact)}</dependency>\n" for artifact in artifacts)
    header = f"<modelVersion>4.0.0</modelVersion>{coordinates(f'quern:{name}:1')}"
    return f"<project>{header}<dependencies>\n{needs}</dependencies></project>\n"


def debian_packages(name: str, packages: list[str], programs: list[str]) -> Path:
    """Unpacks packages, and what the machine lacks of their needs, in `root`. `bin` runs the named programs.

    The versions are those of the machine's release, whose archive drops a version when it is patched.
    A program's folder may hold wildcards.
    """

    def fill(folder: Path) -> None:
        if not shutil.which("apt-get"):
            raise Failure(f"{name} comes from Debian's packages, and this machine has no apt-get")
        root = folder / "root"
        for package in download_debian_packages(packages, folder / "apt"):
            run("dpkg", "-x", package, root, folder=folder)
        shutil.rmtree(folder / "apt")
        libraries = ":".join(str(path) for path in [*root.glob("usr/lib/*-linux-*"), *root.glob("lib/*-linux-*")])
        for program in programs:
            body = f'LD_LIBRARY_PATH={quote(libraries)} exec {quote(max(root.glob(program)))} "$@"\n'
            write_script(folder / "bin" / Path(program).name, body)

    return once(name, (packages, programs, Path("/etc/os-release").read_text()), fill)


def download_debian_packages(packages: list[str], scratch: Path) -> list[Path]:
    for part in ["lists/partial", "archives/partial"]:
        (scratch / part).mkdir(parents=True)
    settings = f"""
        Dir::State::lists "{scratch}/lists";
        Dir::State::extended_states "{scratch}/extended_states";
        Dir::Cache "{scratch}";
        Dir::Cache::archives "{scratch}/archives";
        Dir::Log "{scratch}";
        Debug::NoLocking "true";
        APT::Sandbox::User "{getpass.getuser()}";
        // The machine's hooks act on the machine's own lists and cache.
        #clear APT::Update::Pre-Invoke;
        #clear APT::Update::Post-Invoke;
        #clear APT::Update::Post-Invoke-Success;
    """
    apt = ["apt-get", "--quiet", "--yes", f"--config-file={write(scratch / 'apt.conf', settings)}"]
    run(*apt, "update", folder=scratch)
    run(*apt, "install", "--download-only", "--reinstall", "--no-install-recommends", *packages, folder=scratch)
    return sorted(scratch.glob("archives/*.deb"))
