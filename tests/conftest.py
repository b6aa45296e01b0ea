import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
collect_ignore = ["benchmark.py"]  # needs the peers


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def cli(tmp_path):
    """Run main.py in an empty directory. Return stdout, or stderr if it `fails`."""

    def run_main(*argv, fails=False, note=None, main=ROOT / "main.py"):
        command = [sys.executable, "-X", "utf8", str(main), *map(str, argv)]
        process = subprocess.run(
            command, cwd=tmp_path, capture_output=True, encoding="utf-8"
        )
        assert "Traceback" not in process.stderr
        assert (process.returncode != 0) == fails, process.stderr
        if note:
            assert re.search(note, process.stderr)
        else:
            assert bool(process.stderr) == fails, process.stderr
        return process.stderr if fails else process.stdout

    return run_main


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return write_file


@pytest.fixture
def np():
    return pytest.importorskip("numpy")


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


@pytest.fixture
def pl():
    return pytest.importorskip("polars")


@pytest.fixture
def sklearn():
    return pytest.importorskip("sklearn")


@pytest.fixture(params=["pandas", "polars"])
def frames(request):
    return pytest.importorskip(request.param)


def pytest_collection_modifyitems(items):
    for item in items:
        if {"np", "pd", "pl", "frames", "sklearn"}.intersection(
            getattr(item, "fixturenames", ())
        ):
            item.add_marker("optional")
