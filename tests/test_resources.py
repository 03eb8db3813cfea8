from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gfnn_fast._support import files, resources

V2 = {
    "cgroup": "0::/pod/job\n",
    "pod/cpu.max": "50000 100000\n",
    "pod/memory.max": "9000\n",
    "pod/memory.current": "5000\n",
    "pod/memory.stat": "anon 3000\nactive_file 500\ninactive_file 1500\n",
    "pod/job/cpu.max": "max 100000\n",
    "pod/job/memory.max": "max\n",
    "pod/job/memory.current": "4000\n",
}
V1 = {
    "cgroup": "4:memory:/outside/job\n3:cpu,cpuacct:/\n2:pids:/\n",
    "cpu/cpu.cfs_quota_us": "100000\n",
    "cpu/cpu.cfs_period_us": "100000\n",
    "memory/memory.limit_in_bytes": "9000\n",
    "memory/memory.usage_in_bytes": "5000\n",
    "memory/memory.stat": "inactive_file 1\ntotal_active_file 500\ntotal_inactive_file 1500\n",
}


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """Takes the files of a made-up system."""

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(resources, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(resources, "_CGROUP_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(resources, "_cpu_quota", resources._cpu_quota.__wrapped__)
    return write


@pytest.mark.parametrize("files", [V1, V2])
def test_container_limits_apply_and_file_cache_counts_as_free(cgroups, files):
    cgroups(files)
    assert resources.available_memory() == 6000
    assert resources.thread_count() == 1


@pytest.mark.parametrize(("high", "room"), [("7000", 4000), ("20000", 6000), ("max", 6000)])
def test_a_soft_limit_applies_too(cgroups, high, room):
    cgroups(V2 | {"pod/memory.high": high})
    assert resources.available_memory() == room


@pytest.mark.parametrize(
    "files", [{}, {"cgroup": ""}, {"cgroup": "\n"}, dict.fromkeys(V2, "") | {"cgroup": "0::/pod\n"}]
)
def test_missing_or_empty_files_mean_no_limit(cgroups, files):
    cgroups(files)
    assert resources.available_memory() > 10**6
    assert resources.thread_count() >= 1


def test_sizes():
    sizes = ["2GB", "1.5 mb", "512MiB", "3G", 1000, 2e9]
    assert list(map(resources.parse_size, sizes)) == [2e9, 1.5e6, 2**29, 3e9, 1000, 2e9]


@given(st.integers(0, 10**15))
def test_a_printed_size_is_enough_and_close(size):
    assert size <= resources.parse_size(resources.format_size(size)) <= 1.01 * size


@pytest.mark.parametrize(
    ("kind", "is_chosen", "expected"),
    [("tmpfs", False, "disk"), ("tmpfs", True, "usual"), ("ext4", False, "usual")],
)
def test_scratch_files_keep_out_of_memory(kind, is_chosen, expected, tmp_path, monkeypatch):
    (tmp_path / "disk").mkdir()
    mount = SimpleNamespace(mountpoint=str(tmp_path / "usual"), fstype=kind)
    monkeypatch.setattr(files, "_FOLDER_ON_DISK", tmp_path / "disk")
    monkeypatch.setattr("tempfile.tempdir", mount.mountpoint)
    monkeypatch.setattr("psutil.disk_partitions", lambda all: [mount])
    monkeypatch.setenv("TMPDIR", mount.mountpoint if is_chosen else "")
    assert files.temporary_folder() == tmp_path / expected
