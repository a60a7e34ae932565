import shutil
from pathlib import Path

import pytest

OSU018 = Path("/usr/share/qflow/tech/osu018/osu018_stdcells.lib")


@pytest.fixture(scope="session")
def sky130(shared_data):
    return shared_data / "circuits" / "sky130hd_tt.lib.gz"


@pytest.fixture(scope="session")
def osu018():
    if not OSU018.exists():
        pytest.skip("Debian's qflow-tech-osu018 is not installed")
    return OSU018


@pytest.fixture(scope="session", params=["sky130", "osu018"])
def real_liberty(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def opensta():
    if not shutil.which("sta"):
        pytest.skip("OpenSTA is not installed")
