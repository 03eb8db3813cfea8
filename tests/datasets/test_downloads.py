"""Every address here is that of a server which the test starts on loopback."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import numpy as np
import pytest

from gfnn_fast.datasets import DataError, downloads, load_dataset
from tests.datasets import writers


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if state.hang_up:
                self.close_connection = True
            else:
                super().do_GET()

        def log_message(self, *_):
            pass

    state = SimpleNamespace(root=tmp_path / "served", cache=tmp_path / "cache", asked=asked)
    state.hang_up = False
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
    monkeypatch.setattr(downloads, "checksums", lambda: {"texas.npz": checksum})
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


def test_an_archive_is_unpacked_once(mirror, tmp_path):
    s = writers.sample()
    (tmp_path / "files").mkdir()
    writers.dgl_reddit(tmp_path / "files", s)
    shutil.make_archive(mirror.root / "reddit/reddit", "zip", tmp_path / "files")
    load_dataset("reddit", progress=False)
    (mirror.cache / "reddit/reddit.zip").unlink()
    assert np.array_equal(load_dataset("reddit").features, s.x)
    assert mirror.asked == ["/reddit/reddit.zip"]


def test_a_damaged_archive_leaves_nothing_unpacked(mirror):
    (mirror.root / "reddit/reddit.zip").write_bytes(b"<html>Sign in</html>")
    with pytest.raises(DataError, match=r"reddit\.zip is truncated.*delete it"):
        load_dataset("reddit", progress=False)
    assert [path.name for path in (mirror.cache / "reddit").iterdir()] == ["reddit.zip"]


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
