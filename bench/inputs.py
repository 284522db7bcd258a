"""Makes the input files, once. The texts come from Debian packages, which are unpacked and not installed."""

import gzip
import itertools
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

Maker = Callable[["Inputs", Path], None]


class Inputs:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        directory.mkdir(parents=True, exist_ok=True)

    def path(self, name: str) -> Path:
        return self._made(name, MAKERS[name])

    def tenth(self, name: str) -> Path:
        """The whole lines in the first tenth of an input."""

        def cut(inputs: Inputs, target: Path) -> None:
            whole = inputs.path(name)
            with whole.open("rb") as source:
                target.write_bytes(source.read(whole.stat().st_size // 10) + source.readline())

        return self._made(f"tenth-{name}", cut)

    def _made(self, name: str, make: Maker) -> Path:
        path = self.directory / name
        if not path.exists():
            print(f"making {name}", flush=True)
            with tempfile.TemporaryDirectory(dir=self.directory) as draft:
                make(self, Path(draft, name))
                Path(draft, name).rename(path)
        return path


@contextmanager
def debian_package(name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run(["apt-get", "download", "-qq", name], cwd=directory, check=True)
        subprocess.run(["dpkg-deb", "--extract", next(Path(directory).glob("*.deb")), directory], check=True)
        yield Path(directory)


def plain_utf8(text: bytes) -> bytes:
    """Without invalid bytes, and without the three that the peers' line readers give a meaning."""
    return text.decode(errors="ignore").encode().translate(None, b"\x00\x01\r")


def dictionary(_: Inputs, target: Path) -> None:
    with debian_package("dict-gcide") as root:
        target.write_bytes(plain_utf8(gzip.decompress((root / "usr/share/dictd/gcide.dict.dz").read_bytes())))


def prose(inputs: Inputs, target: Path) -> None:
    with target.open("wb") as out:
        out.writelines(itertools.repeat(inputs.path("gcide.txt").read_bytes(), 25))


def code(_: Inputs, target: Path) -> None:
    with debian_package("linux-source-6.1") as root, target.open("wb") as out:
        with tarfile.open(root / "usr/src/linux-source-6.1.tar.xz", "r|xz") as archive:
            for member in archive:
                if member.isfile() and member.name.endswith((".c", ".h")) and (file := archive.extractfile(member)):
                    out.write(plain_utf8(file.read()))


def small_files(inputs: Inputs, target: Path) -> None:
    target.mkdir()
    with inputs.path("gcide.txt").open("rb") as lines:
        for number in range(50_000):
            (target / f"{number}.txt").write_bytes(b"".join(itertools.islice(lines, 24)))


def fixed(text: str) -> Maker:
    def write(_: Inputs, target: Path) -> None:
        target.write_text(text)

    return write


def generated(query: str, delimiter: str = " ", header: bool = False) -> Maker:
    def write(_: Inputs, target: Path) -> None:
        duckdb.sql(query).write_csv(str(target), sep=delimiter, header=header)

    return write


def orders(_: Inputs, target: Path) -> None:
    """Nearly five years of orders in the order of their ids. One in ten has no note."""
    query = """
        select range as id,
               cast(hash(id) % 1_000_000 as int) as customer,
               list_extract(['new', 'paid', 'shipped', 'returned'], cast(hash(id + 1) % 4 as int) + 1) as status,
               cast(hash(id + 2) % 10_000_000 / 100 as decimal(12, 2)) as amount,
               make_timestamp(epoch_us(date '2020-01-01') + (hash(id + 3) % 150_000_000_000_000)::bigint) as placed,
               if(id % 10 = 0, null, left(repeat(md5(id::text), 2), cast(hash(id + 4) % 56 as int) + 8)) as note
        from range(5_000_000)"""
    duckdb.sql(query).write_parquet(str(target))


def orders_csv(inputs: Inputs, target: Path) -> None:
    duckdb.read_parquet(str(inputs.path("orders.parquet"))).limit(2_000_000).write_csv(str(target), header=True)


MAKERS: dict[str, Maker] = {
    "gcide.txt": dictionary,
    "prose.txt": prose,
    "code.txt": code,
    "small-files": small_files,
    "tiny.txt": fixed((Path(__file__).parent.parent / "examples/data/words.txt").read_text()),
    "scores.txt": generated(
        "select hash(range) % 1_000_000 as id, concat('name', id), hash(7 * range) % 101, id % 10 + 10"
        " from range(40_000_000)"
    ),
    "records.txt": generated(
        "select concat(left(md5(range::text), 10), repeat(left(md5((range + 1)::text), 22), 4), 'x')"
        " from range(10_000_000)"
    ),
    "orders.parquet": orders,
    "orders.csv": orders_csv,
    "one-customer.csv": fixed("id,name\n1,a\n"),
    "many-orders.csv": generated(
        "select 1 as customer, hash(range) % 100_000_000 as item from range(100_000_000)", ",", header=True
    ),
}
