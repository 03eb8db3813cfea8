"""How many threads and how much memory the machine, or its container, really offers."""

import functools
import math
import os
import re
from pathlib import Path

import psutil

from gfnn_fast._support.arguments import whole_number

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
_MAX_THREADS = 1024
_ADDITIONS_PER_THREAD = 1 << 19  # The work that repays starting a thread.

ALWAYS_FREE = 1 << 24  # A job of this many bytes is not worth asking the system about.
SHARE_OF_FREE = 0.8  # What a job may take of the free memory, unless the caller gives a bound.


class NotEnoughMemoryError(ValueError, MemoryError):
    """A job was refused before it started, because it cannot fit in memory."""

    enough: int | None = None  # A bound under which it would, if the user's bound was the cause.


def thread_count(threads: int | None = None) -> int:
    """`threads`, checked; by default the smaller of the CPU affinity and the cgroup quota."""
    if threads is not None:
        return whole_number(threads, "threads", least=1, most=_MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, _cpu_quota()))


def threads_for(additions: int, most: int | None = None) -> int:
    """The threads that this much work repays: at most `most`, or what the machine offers."""
    worthwhile = additions // _ADDITIONS_PER_THREAD + 1
    return 1 if worthwhile == 1 else min(worthwhile, thread_count(most))


def available_memory() -> int:
    """Bytes that can still be allocated without swapping or passing a cgroup limit."""
    room = [int(psutil.virtual_memory().available)]
    for folder in _cgroups("memory"):
        # Past memory.high a process is not killed, but it is slowed to a crawl.
        limits = _words(folder, "memory.max", "memory.high", "memory.limit_in_bytes")
        used = _words(folder, "memory.current", "memory.usage_in_bytes")
        room += [
            int(limit) - int(used[0]) + _file_cache(folder)
            for limit in limits
            if used and limit != "max"
        ]
    return max(min(room), 0)


def anonymous_memory() -> int:
    """What this process holds, apart from the pages of files where the system tells them apart."""
    used = psutil.Process().memory_info()
    return int(used.rss - getattr(used, "shared", 0))


def require_memory(needed: int, job: str, advice: str) -> None:
    if needed > ALWAYS_FREE and needed > (available := available_memory()):
        raise NotEnoughMemoryError(
            f"{job} needs {format_size(needed)} of memory, but {format_size(available)} is "
            f"available; {advice}"
        )


def over_bound(
    needed: int, memory: int, job: str = "this job", advice: str = ""
) -> NotEnoughMemoryError:
    """The refusal of a job that cannot keep within the user's `memory`."""
    error = NotEnoughMemoryError(
        f"{job} needs at least {format_size(needed)} of working memory, "
        f"but memory allows {format_size(memory)}{advice and '; '}{advice}"
    )
    error.enough = needed
    return error


def parse_size(size: str | float) -> int:
    """Bytes from a number or from text such as "2GB" (powers of 1000) or "512MiB" (of 1024)."""
    match = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d+)?) ?(?:([kmgt])(i?))?b?", str(size).strip().lower())
    if match is None:
        raise ValueError(f"{size!r} is not a size; give bytes, or text such as '2GB' or '512MiB'")
    number, prefix, binary = match.groups()
    return round(float(number) * math.pow(1024 if binary else 1000, " kmgt".index(prefix or " ")))


def format_size(size: float) -> str:
    """Three digits, rounded up, so that a size quoted as needed is enough."""
    power = min(int(math.log10(max(size, 1)) // 3), 4)
    step = 10 ** max(int(math.log10(max(size, 1))) - 2, 0)
    return f"{math.ceil(size / step) * step / 1000**power:g} {' kMGT'[power].strip()}B"


@functools.cache
def _cpu_quota() -> float:
    quotas = [math.inf]
    for folder in _cgroups("cpu"):
        words = _words(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(words) == 2 and words[0] not in ("max", "-1"):
            quotas.append(int(words[0]) / int(words[1]))
    return min(quotas)


def _file_cache(folder: Path) -> int:
    """The bytes of a group's usage that the system can give back at once."""
    words = _words(folder, "memory.stat")
    stat = dict(zip(words[::2], map(int, words[1::2]), strict=True))
    kinds = "active_file", "inactive_file"
    return sum(stat.get(f"total_{kind}", stat.get(kind, 0)) for kind in kinds)


def _cgroups(controller: str) -> list[Path]:
    """This process's control group and its ancestors, under cgroup v1 or v2."""
    folders = []
    for line in system_text(_CGROUP_MEMBERSHIP).splitlines():
        if line.count(":") < 2:
            continue
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root = _CGROUP_ROOT / controller if controllers else _CGROUP_ROOT
            group = Path(name.lstrip("/"))
            folders += [root / level for level in (group, *group.parents)]
    return folders


def _words(folder: Path, *names: str) -> list[str]:
    return [word for name in names for word in system_text(folder / name).split()]


def system_text(path: Path) -> str:
    """Nothing where the system has no such file, or a sandbox hides it."""
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
