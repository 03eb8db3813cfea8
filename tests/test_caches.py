"""Reading the sizes of the caches."""

import pytest

from gfnn_fast._support import caches

KB = 1 << 10


@pytest.fixture
def sizes(monkeypatch, tmp_path):
    """The sizes for a system that describes these levels."""
    monkeypatch.setattr(caches, "_DESCRIPTIONS", tmp_path)
    monkeypatch.delenv("GFNN_CACHE_SIZES", raising=False)

    def read(*levels):
        for index, (level, size) in enumerate(levels):
            (folder := tmp_path / f"index{index}").mkdir()
            (folder / "level").write_text(f"{level}\n")
            if size:
                (folder / "size").write_text(f"{size}\n")
        return caches.cache_sizes.__wrapped__()

    return read


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([(1, "32K"), (1, "32K"), (2, "512K"), (3, "16384K")], (512 * KB, 16384 * KB)),
        ([(1, "64K"), (2, "4096K")], (4096 * KB, 4096 * KB)),
        ([(1, None), (2, None), (3, None)], (1024 * KB, 16384 * KB)),
        ([(2, "0K")], (1024 * KB, 16384 * KB)),
        ([], (1024 * KB, 16384 * KB)),
    ],
)
def test_what_the_system_says(sizes, levels, expected):
    assert sizes(*levels) == expected


def test_the_variable_comes_first(sizes, monkeypatch):
    monkeypatch.setenv("GFNN_CACHE_SIZES", "256KiB, 8MiB")
    assert sizes((2, "512K")) == (256 * KB, 8192 * KB)


@pytest.mark.parametrize(
    "text", ["1MiB", "big,bigger", "0,0", "8MiB,1MiB", "1MB,2MB,3MB", "1MB,1e999"]
)
def test_a_bad_variable_is_refused(sizes, monkeypatch, text):
    monkeypatch.setenv("GFNN_CACHE_SIZES", text)
    with pytest.raises(ValueError, match="GFNN_CACHE_SIZES must give"):
        sizes()
