"""Peak memory of a fresh process, on Linux."""

import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

REPORT = "\nprint(open('/proc/self/status').read())"


class Footprint(NamedTuple):
    resident: int  # The kernel's high-water mark, which counts mapped files.
    anonymous: int  # Sampled every 5 ms.
    output: str


def _field(status, name):
    found = re.search(rf"{name}:\s+(\d+) kB", status)
    return 1024 * int(found[1]) if found else 0


def footprint(source):
    command, anonymous = [sys.executable, "-c", source + REPORT], 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        while child.poll() is None:
            status = Path(f"/proc/{child.pid}/status").read_text()
            anonymous = max(anonymous, _field(status, "RssAnon"))
            time.sleep(0.005)
        output, _, status = child.stdout.read().rpartition("Name:")
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return Footprint(_field(status, "VmHWM"), anonymous, output)


def peak_memory(source):
    return footprint(source).resident
