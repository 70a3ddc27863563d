"""Runs the whole package on one instruction set for a while, so that several can be compared in one process."""

import sys
from contextlib import contextmanager
from importlib import import_module

import fasttree.learners.saving  # noqa: F401 (imports every learner)
from fasttree import kernels


@contextmanager
def kernels_for(instruction_set):
    before, module = kernels.native, import_module(f"fasttree.kernels._{instruction_set}")
    users = [user for name, user in sys.modules.items() if name.startswith("fasttree.") and "native" in vars(user)]
    for user in users:
        user.native = module
    try:
        yield module
    finally:
        for user in users:
            user.native = before
