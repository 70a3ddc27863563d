import os
import sys
from importlib import import_module
from pathlib import Path

import pytest

from fasttree import kernels


@pytest.fixture(scope="session")
def data_folder():
    folder = Path(os.environ.get("FASTTREE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"the real data sets are not in {folder}; set FASTTREE_DATA to their folder")
    return folder


@pytest.fixture
def use_kernels(monkeypatch):
    """A function that switches the whole package to one instruction set, and returns its module."""
    for name in ("mofn_classifier", "id2of3", "checklist"):
        import_module(f"fasttree.learners.{name}")

    def use(instruction_set):
        module = import_module(f"fasttree.kernels._{instruction_set}")
        for name, user in list(sys.modules.items()):
            if name.startswith("fasttree.") and "native" in vars(user):
                monkeypatch.setattr(user, "native", module)
        return module

    return use


@pytest.fixture(params=["avx512", "avx2", "portable"])
def native(request, use_kernels):
    if request.param not in kernels.instruction_sets():
        pytest.skip(f"this CPU has no {request.param}")
    return use_kernels(request.param)
