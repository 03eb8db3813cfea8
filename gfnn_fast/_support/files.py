"""Writing to disk: room is checked first, and a file gets its name only when it is complete."""

import functools
import os
import secrets
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import psutil

from gfnn_fast._support.resources import format_size

# Many Linux systems keep /tmp in memory, where scratch files would take the room that they are
# meant to save. This folder is on a disk, since its files must outlast a restart.
_FOLDER_ON_DISK = Path("/var/tmp")


class NotEnoughDiskError(OSError, ValueError):
    """A job was refused before it started, because its files would not fit."""


def require_disk(writes: Iterable[tuple[Path, int]]) -> None:
    """Check that there is room for these sizes in these folders, some of which may share a disk."""
    totals = Counter[int]()
    for folder, size in writes:
        device = folder.stat().st_dev
        totals[device] += size
        if totals[device] > (free := shutil.disk_usage(folder).free):
            advice = "; set TMPDIR to a larger disk" if folder == temporary_folder() else ""
            raise NotEnoughDiskError(
                f"this job needs {format_size(totals[device])} of disk in {folder}, "
                f"but {format_size(free)} is free{advice}"
            )


def temporary_folder() -> Path:
    """The folder for scratch files: the user's TMPDIR, or else a temporary folder on a disk."""
    folder = Path(tempfile.gettempdir())
    is_chosen = bool(os.environ.get("TMPDIR"))
    if not is_chosen and _is_in_memory(folder) and os.access(_FOLDER_ON_DISK, os.W_OK):
        return _FOLDER_ON_DISK
    return folder


@functools.cache
def _is_in_memory(folder: Path) -> bool:
    mounts = psutil.disk_partitions(all=True)
    return any(Path(one.mountpoint) == folder and one.fstype == "tmpfs" for one in mounts)


def check_writable(path: str | os.PathLike[str]) -> Path:
    """The file that `path` leads to, refused now if it could not be written later."""
    final = Path(path).resolve()
    if not final.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {final.parent} does not exist")
    if final.exists() and not final.is_file():
        raise ValueError(f"cannot write {path}: it is a folder or a device; name a file")
    if not os.access(final.parent, os.W_OK) or (final.exists() and not os.access(final, os.W_OK)):
        raise PermissionError(f"cannot write {path}: permission denied")
    return final


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block succeeds."""
    final = check_writable(path)
    temporary = _partial_name(final, Path(path).suffix)
    # A file that replaces a private one is private from its first byte.
    temporary.touch(final.stat().st_mode & 0o777 if final.exists() else 0o666, exist_ok=False)
    try:
        yield temporary
        with open(temporary, "rb") as file:
            os.fsync(file.fileno())
        temporary.replace(final)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """`atomic_path` for a large file. On Linux it has no name until it is complete.

    So even a process that is killed leaves nothing behind.
    """
    final = check_writable(path)
    try:
        os.stat("/proc/self/fd")  # The file gets its name through this folder.
        mode = final.stat().st_mode & 0o777 if final.exists() else 0o666
        descriptor = os.open(final.parent, os.O_TMPFILE | os.O_WRONLY, mode)
    except (AttributeError, OSError):  # The system or the disk has no files without names.
        descriptor = None
    if descriptor is None:
        with atomic_path(final) as temporary, open(temporary, "wb") as file:
            yield file
        return
    with open(descriptor, "wb") as file:
        yield file
        file.flush()
        os.fsync(descriptor)
        with atomic_path(final) as temporary:
            temporary.unlink()
            # Given a descriptor, Python calls linkat, which can follow the link.
            os.link(f"/proc/self/fd/{descriptor}", temporary, src_dir_fd=descriptor)


@contextmanager
def partial_folder(final: Path) -> Iterator[Path]:
    """A temporary folder beside `final`. Unlike those of `tempfile`, its mode follows the umask."""
    folder = _partial_name(final)
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _partial_name(final: Path, suffix: str = "") -> Path:
    return final.with_name(f".partial-{secrets.token_hex(6)}{suffix}")
