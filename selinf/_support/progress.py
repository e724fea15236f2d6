"""Package-wide settings, and the progress bar of long runs."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class Config:
    """Settings that never change a result; set them on ``selinf.config``.

    Attributes
    ----------
    progress : bool
        Show a progress bar on runs over two seconds, and a notice when compiling.
    threads : int, optional
        Threads that share the sampling of more than 24 targets. By default as many as Numba would
        use: ``NUMBA_NUM_THREADS``, or else one for each core.

    Examples
    --------
    >>> import selinf
    >>> selinf.config.threads is None
    True
    """

    progress: bool = True
    threads: int | None = None


config = Config()


def progress_bar(
    label: str, items: Iterable[Any] | None = None, *, total: int | None = None, delay: float = 2.0
) -> Any:
    """Return a tqdm bar that appears only once the run has lasted ``delay`` seconds."""
    from tqdm import tqdm

    return tqdm(
        items, desc=label, total=total, delay=delay, leave=False, disable=not config.progress
    )


class LateBar:
    """A progress bar for runs that usually take milliseconds: tqdm is not touched before 2 s."""

    def __init__(self, label: str, total: int) -> None:
        self._label, self._total, self._done = label, total, 0
        self._due = time.monotonic() + 2.0
        self._bar: Any = None

    def update(self, done: int) -> None:
        """Count ``done`` more items, and redraw."""
        self._done += done
        if self._bar is None and time.monotonic() > self._due:
            self._bar = progress_bar(self._label, total=self._total, delay=0)
        if self._bar is not None:
            self._bar.update(self._done - self._bar.n)

    def __enter__(self) -> LateBar:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
