import gc

import pytest


def pytest_collection_finish():
    gc.freeze()  # In-process measuring collects often, and would scan all that the tests import.


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    # These plugins would take 40% of the start of each worker that runs pytest.
    unused = ("hypothesispytest", "anyio", "huggingface_hub", "platformdirs")
    monkeypatch.setenv("PYTEST_ADDOPTS", " ".join(f"-p no:{name}" for name in unused))
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
