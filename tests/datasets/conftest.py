import pytest


@pytest.fixture
def write(tmp_path):
    """Write text, byte for byte, to a file of the test's folder."""

    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write
