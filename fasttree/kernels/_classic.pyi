# The stubs of classic/parts.pyx.

from typing import Any

from numpy.typing import NDArray

from fasttree.kernels._portable import Columns

class ForkJourney:
    def __init__(self, columns: Columns, tree: Any, first: int, out: NDArray[Any]) -> None: ...
    def run(self, stop: int) -> None: ...

class ChainJourney:
    def __init__(self, columns: Columns, tree: Any, first: int, out: NDArray[Any]) -> None: ...
    def run(self, stop: int) -> None: ...
