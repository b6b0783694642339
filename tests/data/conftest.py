import pytest


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write text or bytes into an empty working folder, and give the file's name."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="prices.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def unfitted(monkeypatch):
    """Make `estimate` and `estimate_files` return what they would have fitted."""
    monkeypatch.setattr("jhmc.data.estimate._fitted", lambda prepared, *_: prepared)
