import os
import signal
from pathlib import Path

import pytest
from switching import kernels_for

from fasttree import kernels


@pytest.fixture(scope="session")
def data_folder():
    folder = Path(os.environ.get("FASTTREE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"the real data sets are not in {folder}; set FASTTREE_DATA to their folder")
    return folder


@pytest.fixture(params=[kernels.INSTRUCTION_SET] if os.environ.get("FASTTREE_ISA") else ["avx512", "avx2", "portable"])
def native(request):
    if request.param not in kernels.instruction_sets():
        pytest.skip(f"this CPU has no {request.param}")
    with kernels_for(request.param) as module:
        yield module


@pytest.fixture
def stays_sparse(monkeypatch):
    """Small and full sparse matrices are otherwise written out."""
    monkeypatch.setattr("fasttree.data.sources._is_better_dense", lambda matrix: False)


@pytest.fixture
def ctrl_c_seconds():
    """How soon Ctrl-C must take effect. The kernels of .ci/sanitize are many times slower."""
    return 15 if "libasan" in os.environ.get("LD_PRELOAD", "") else 1


@pytest.fixture(scope="session", autouse=True)
def takes_ctrl_c():
    """A shell starts a background job with SIGINT ignored, and the tests of Ctrl-C would then never end."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
