"""The compiled kernels, for the best instruction set that this CPU has."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from fasttree.kernels._cpu import instruction_sets


def _choose_instruction_set() -> str:
    available = instruction_sets()
    wanted = os.environ.get("FASTTREE_ISA", "").strip().lower() or available[0]
    if wanted not in available:
        known = wanted in ("avx512", "avx2")
        problem = "this CPU cannot run it" if known else "there is no such instruction set"
        raise ImportError(f"FASTTREE_ISA is {wanted!r}, but {problem}. Use one of: {', '.join(available)}")
    return wanted


INSTRUCTION_SET = _choose_instruction_set()

if TYPE_CHECKING:
    from fasttree.kernels import _portable as native
else:
    native = import_module(f"fasttree.kernels._{INSTRUCTION_SET}")

__all__ = ["INSTRUCTION_SET", "instruction_sets", "native"]
