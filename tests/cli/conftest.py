import pytest


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """The commands write to the working directory by default."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
