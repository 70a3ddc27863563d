"""A progress bar on standard error."""

import sys
from typing import Self

QUIET_SECONDS = 1.5


class Progress:
    """Shown at a terminal once work has proved long, or at once and anywhere if `verbose`."""

    def __init__(self, label: str, verbose: int) -> None:
        self._bar = None
        if verbose or (sys.stderr is not None and sys.stderr.isatty()):
            from tqdm import tqdm

            self._bar = tqdm(
                desc=label,
                total=1,
                delay=0 if verbose else QUIET_SECONDS,
                miniters=0,
                leave=bool(verbose),
                bar_format="{l_bar}{bar}| {elapsed}",
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: object, *rest: object) -> None:
        if self._bar is not None:
            self.report(exception_type is None)
            self._bar.close()

    def report(self, share_done: float = 0.0) -> None:
        """Redraw the bar. It never moves back."""
        if self._bar is not None:
            self._bar.update(max(share_done - self._bar.n, 0))
