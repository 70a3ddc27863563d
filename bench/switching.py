"""Runs the whole package on one instruction set for a while, so that several can be compared in one process."""

import sys
from contextlib import contextmanager
from importlib import import_module

from fasttree import kernels


def _switch_to(module):
    for name, user in list(sys.modules.items()):
        if name.startswith("fasttree.") and "native" in vars(user):
            user.native = module


@contextmanager
def kernels_for(instruction_set):
    before, module = kernels.native, import_module(f"fasttree.kernels._{instruction_set}")
    _switch_to(module)
    try:
        yield module
    finally:
        _switch_to(before)
