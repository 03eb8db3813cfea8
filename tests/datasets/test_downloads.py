"""Every address here is that of a server which the test starts on loopback."""

import hashlib
import os
import shutil
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import numpy as np
import pytest

from gfnn_fast._support import transfer
from gfnn_fast.datasets import DataError, catalogue, downloads, load_dataset
from tests.datasets import writers


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            mishap = state.mishaps.pop(0) if state.mishaps else None
            if state.hang_up:
                self.close_connection = True
            elif isinstance(mishap, int):
                self.send_error(mishap)
            elif mishap or "Range" in self.headers:
                self.send_part(mishap)
            else:
                super().do_GET()

        def send_part(self, mishap):
            content = (state.root / self.path[1:]).read_bytes()
            version = f'"{hashlib.sha256(content).hexdigest()}"'
            goes_on = self.headers["If-Range"] == version
            start = int(self.headers["Range"][len("bytes=") : -1]) if goes_on else 0
            state.starts.append(start)
            self.send_response(206 if goes_on else 200)
            self.send_header("ETag", version)
            ends = {"cut": len(content) // 2, "trickle": start + 128, "short": start + 128}
            sent = content[start : ends.get(mishap)]
            self.send_header("Content-Length", len(sent if mishap == "short" else content[start:]))
            if mishap == "page":
                self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(sent)
            state.after_sending()

        def log_message(self, *_):
            pass

    state = SimpleNamespace(root=tmp_path / "served", cache=tmp_path / "cache", asked=asked)
    state.hang_up, state.mishaps, state.starts, state.after_sending = False, [], [], lambda: None
    monkeypatch.setattr(transfer, "_PAUSES", (0, 0))
    monkeypatch.setattr(transfer, "_BLOCK_BYTES", 64)
    for name in ("texas", "reddit"):
        (state.root / name).mkdir(parents=True)
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=state.root)) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("GFNN_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("GFNN_CACHE", str(state.cache))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield state
        server.shutdown()
        thread.join()


def test_a_set_is_downloaded_once_with_progress_on_standard_error(mirror, monkeypatch, capsys):
    s, served = writers.sample(), mirror.root / "texas/texas.npz"
    writers.heterophilous(served, s)
    checksum = hashlib.sha256(served.read_bytes()).hexdigest()
    monkeypatch.setattr(downloads, "checksums", lambda: {"texas/texas.npz": checksum})
    data = load_dataset("Texas")
    assert (data.name, data.labels.tolist()) == ("texas", s.y.tolist())
    printed = capsys.readouterr()
    assert not printed.out
    assert "Downloading" in printed.err
    load_dataset("texas")
    assert mirror.asked == ["/texas/texas.npz"]
    assert not capsys.readouterr().err


def test_a_file_with_another_checksum_is_not_kept(mirror):
    writers.heterophilous(mirror.root / "texas/texas.npz", writers.sample())
    with pytest.raises(DataError, match="does not match its checksum"):
        load_dataset("texas", progress=False)
    assert not list((mirror.cache / "texas").iterdir())


def test_an_archive_is_unpacked_once(mirror, reddit):
    load_dataset("reddit", progress=False)
    (mirror.cache / "reddit/reddit.zip").unlink()
    assert np.array_equal(load_dataset("reddit").features, reddit)
    assert mirror.asked == ["/reddit/reddit.zip"]


@pytest.fixture
def reddit(mirror, tmp_path):
    """A served archive that has no checksum. The result is its features."""
    sample = writers.sample()
    (tmp_path / "files").mkdir()
    writers.dgl_reddit(tmp_path / "files", sample)
    shutil.make_archive(mirror.root / "reddit/reddit", "zip", tmp_path / "files")
    return sample.x


@pytest.mark.parametrize(
    "mishaps", [[503], [429, 502], ["cut"], ["cut", 503], ["trickle"] * 6, ["cut", "short"]]
)
def test_a_busy_server_or_a_cut_connection_is_tried_again(mirror, reddit, mishaps):
    mirror.mishaps += mishaps
    assert np.array_equal(load_dataset("reddit", progress=False).features, reddit)
    assert len(mirror.asked) == len(mishaps) + 1
    assert "cut" not in mishaps or mirror.starts[-1] > 0  # It went on where it was cut.


def test_a_file_that_changes_between_attempts_is_taken_whole(mirror, reddit):
    served = mirror.root / "reddit/reddit.zip"
    content = served.read_bytes()
    served.write_bytes(b"an older and longer file" * len(content))
    mirror.mishaps, mirror.after_sending = ["cut"], lambda: served.write_bytes(content)
    load_dataset("reddit", progress=False)
    assert (mirror.cache / "reddit/reddit.zip").read_bytes() == content


@pytest.mark.parametrize(
    ("mishaps", "attempts", "cause"),
    [
        ([503] * 3, 3, "answered 503 Service Unavailable"),
        (["page"], 1, "sent a web page"),
        ([403], 1, "answered 403 Forbidden"),
        (["cut"] * 5, 3, "the connection was cut"),
    ],
)
def test_a_failure_shows_its_cause_and_keeps_nothing(mirror, reddit, mishaps, attempts, cause):
    mirror.mishaps += mishaps
    with pytest.raises(DataError, match=cause):
        load_dataset("reddit", progress=False)
    assert len(mirror.asked) == attempts
    assert not list((mirror.cache / "reddit").iterdir())


def test_a_server_that_was_never_reached_is_not_waited_for(monkeypatch):
    monkeypatch.setattr(transfer.time, "sleep", lambda seconds: pytest.fail("it waited"))
    with socket.socket() as deaf:  # It holds a port of our own, and accepts no connection.
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("GFNN_MIRROR", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(DataError, match="Connection refused"):
            load_dataset("reddit", progress=False)


@pytest.mark.parametrize(
    ("name", "file", "content", "flaw"),
    [
        ("reddit", "reddit.zip", b"\n<!DOCTYPE html><html>Sign in</html>", "is a web page"),
        ("reddit", "reddit.zip", b'{"error": "quota"}', "a server's message"),
        ("reddit", "reddit.zip", b"Quota exceeded", "is no complete archive"),
        ("pubmed", "ind.pubmed.allx", b'{"error": "quota"}', "a server's message"),
        ("questions", "questions.npz", b"", "is no complete archive"),
        ("pubmed", "ind.pubmed.allx", b"<html>Sign in</html>", "is a web page"),
        ("pubmed", "ind.pubmed.allx", b"", "is empty"),
    ],
)
def test_junk_without_a_checksum_is_refused(mirror, name, file, content, flaw):
    (mirror.root / name).mkdir(exist_ok=True)
    (mirror.root / name / file).write_bytes(content)
    with pytest.raises(DataError, match=flaw):
        load_dataset(name, progress=False)
    assert not list((mirror.cache / name).iterdir())


def test_a_file_that_was_placed_by_hand_is_kept_and_its_flaw_is_named(mirror):
    (mirror.cache / "texas").mkdir(parents=True)
    (mirror.cache / "texas/texas.npz").write_bytes(b"another file")
    with pytest.raises(DataError, match=r"texas.npz does not match its checksum.*404"):
        load_dataset("texas", progress=False)
    assert (mirror.cache / "texas/texas.npz").read_bytes() == b"another file"


def test_a_page_that_is_in_the_cache_already_is_replaced(mirror, reddit):
    (mirror.cache / "reddit").mkdir(parents=True)
    (mirror.cache / "reddit/reddit.zip").write_bytes(b"<html>Sign in</html>")
    assert np.array_equal(load_dataset("reddit", progress=False).features, reddit)


def test_a_damaged_archive_leaves_nothing_unpacked(mirror, reddit):
    served = mirror.root / "reddit/reddit.zip"
    content = served.read_bytes()
    served.write_bytes(content[:100] + bytes(100) + content[200:])
    with pytest.raises(DataError, match=r"reddit\.zip is truncated.*delete it"):
        load_dataset("reddit", progress=False)
    assert [path.name for path in (mirror.cache / "reddit").iterdir()] == ["reddit.zip"]


def test_a_cache_under_the_home_folder_follows_the_umask(reddit, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GFNN_CACHE", "~/ours")
    before = os.umask(0o002)
    try:
        load_dataset("reddit", progress=False)
    finally:
        os.umask(before)
    modes = {(one.is_dir(), one.stat().st_mode & 0o777) for one in (tmp_path / "ours").rglob("*")}
    assert modes == {(True, 0o775), (False, 0o664)}


def test_a_checksum_belongs_to_one_data_set(reddit, monkeypatch):
    published = catalogue.ADDRESSES.items()
    files = {f"{name}/{one.rpartition('/')[2]}" for name, each in published for one in each}
    assert catalogue.checksums().keys() <= files
    monkeypatch.setattr(downloads, "checksums", lambda: {"reddit-graphsage/reddit.zip": "0" * 64})
    assert np.array_equal(load_dataset("reddit", progress=False).features, reddit)


@pytest.mark.parametrize("hang_up", [False, True])
def test_without_the_server_the_advice_says_what_to_put_where_and_works(mirror, tmp_path, hang_up):
    mirror.hang_up = hang_up
    with pytest.raises(DataError, match=r"Fetch .*/reddit\.zip by other means") as caught:
        load_dataset("reddit", progress=False)
    assert str(caught.value).endswith(str(mirror.cache / "reddit"))
    (tmp_path / "files").mkdir()
    writers.dgl_reddit(tmp_path / "files", writers.sample())
    shutil.make_archive(mirror.cache / "reddit/reddit", "zip", tmp_path / "files")
    assert load_dataset("reddit").graph.num_nodes == 40


def test_the_published_cora_passes_its_checksums(mirror, data_dir):
    shutil.copytree(data_dir / "cora", mirror.root / "cora", copy_function=shutil.copyfile)
    assert load_dataset("cora", progress=False).graph.num_edges == 5278
    assert len(mirror.asked) == 7
