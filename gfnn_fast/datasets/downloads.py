"""The well-known data sets, fetched once into the user's cache."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from gfnn_fast.datasets.archives import unzip
from gfnn_fast.datasets.files import DataError

_PLANETOID = "https://github.com/kimiyoung/planetoid/raw/master/data/"
_HETEROPHILOUS = "https://github.com/yandex-research/heterophilous-graphs/raw/main/data/"
_BENCHMARK = "https://github.com/shchur/gnn-benchmark/raw/master/data/npz/"
_OGB = "https://snap.stanford.edu/ogb/data/nodeproppred/"
_PLANETOID_PARTS = ("allx", "ally", "tx", "ty", "y", "test.index", "graph")
_TIMEOUT_SECONDS = 30

ADDRESSES: dict[str, tuple[str, ...]] = {
    **{
        name: tuple(f"{_PLANETOID}ind.{name}.{part}" for part in _PLANETOID_PARTS)
        for name in ("cora", "citeseer", "pubmed")
    },
    **{
        name: (f"{_HETEROPHILOUS}{name.replace('-', '_')}.npz",)
        for name in (
            "texas", "wisconsin", "actor", "chameleon-filtered", "squirrel-filtered",
            "roman-empire", "amazon-ratings", "minesweeper", "tolokers", "questions",
        )
    },
    "amazon-computers": (f"{_BENCHMARK}amazon_electronics_computers.npz",),
    "amazon-photo": (f"{_BENCHMARK}amazon_electronics_photo.npz",),
    "coauthor-cs": (f"{_BENCHMARK}ms_academic_cs.npz",),
    "coauthor-physics": (f"{_BENCHMARK}ms_academic_phy.npz",),
    "reddit": ("https://data.dgl.ai/dataset/reddit.zip",),
    "reddit-graphsage": ("https://snap.stanford.edu/graphsage/reddit.zip",),
    "ppi": ("https://data.dgl.ai/dataset/ppi.zip",),
    "ogbn-arxiv": (f"{_OGB}arxiv.zip",),
    "ogbn-products": (f"{_OGB}products.zip",),
    "ogbn-proteins": (f"{_OGB}proteins.zip",),
}  # fmt: skip


def checksums() -> dict[str, str]:
    """SHA-256 by file name, for the files of which a published copy was at hand."""
    lines = Path(__file__).with_name("checksums.txt").read_text("ascii").splitlines()
    return {name: checksum for checksum, name in map(str.split, lines)}


def fetch(name: str, progress: bool = False) -> Path:
    """The cached folder of a known data set, after downloading the files that it lacks."""
    import pooch

    folder = Path(os.environ.get("GFNN_CACHE") or pooch.os_cache("gfnn-fast")) / name
    unpacked = folder / "unpacked"
    if unpacked.is_dir():
        return unpacked
    mirror, known = os.environ.get("GFNN_MIRROR"), checksums()
    addresses = {address.rpartition("/")[2]: address for address in ADDRESSES[name]}
    if mirror:
        addresses = {file: f"{mirror.rstrip('/')}/{name}/{file}" for file in addresses}
    registry = {file: known.get(file) for file in addresses}
    cache = pooch.create(folder, "", registry=registry, urls=addresses)
    downloader = pooch.HTTPDownloader(progressbar=progress, timeout=_TIMEOUT_SECONDS)
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel("WARNING")
    try:
        for file, address in addresses.items():
            if progress and not (folder / file).exists():
                print(f"Downloading {address} to {folder}", file=sys.stderr)
            cache.fetch(file, downloader=downloader)
    except OSError as error:
        wanted = [addresses[one] for one in addresses if one == file or not (folder / one).exists()]
        raise DataError(
            f"could not download {name} ({type(error).__name__}: {error.strerror or file}). "
            f"Fetch {', '.join(wanted)} by other means and put the files in {folder}"
        ) from error
    except ValueError as error:
        raise DataError(
            f"{address} does not match its checksum and was discarded; "
            "try again, or pass the path of a copy that you trust"
        ) from error
    finally:
        logger.setLevel(level)
    return _unpack(folder / file, unpacked) if file.endswith(".zip") else folder


def _unpack(archive: Path, target: Path) -> Path:
    """Only a complete extraction gets the final name."""
    temporary = Path(tempfile.mkdtemp(dir=target.parent))
    try:
        unzip(archive, temporary)
        if not target.exists():
            temporary.rename(target)
    except DataError as error:
        raise DataError(f"{error}; delete it to download it again") from error
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
    return target
