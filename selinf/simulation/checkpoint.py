"""A study's replicates on disk, as JSON Lines: a header, then a line for each replicate.

Lines are only ever appended, so a kill can damage nothing but the last one.
"""

import json
import math
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from selinf._support.checks import listing
from selinf._support.version import __version__
from selinf.simulation.plan import Outcome, Plan
from selinf.simulation.scoring import label
from selinf.simulation.study import Study

_FORMAT, _VERSION = "selinf-study", 1
_LONGEST_HEADER = 2**20


def _line(record: dict[str, Any]) -> bytes:
    return json.dumps(record, separators=(",", ":"), allow_nan=False).encode() + b"\n"


def _storable(numbers: list[float]) -> list[Any]:
    """JSON has no NaN or infinity, so those are written as text."""
    if math.isfinite(sum(numbers)):
        return numbers
    return [number if math.isfinite(number) else str(number) for number in numbers]


def _restored(stored: list[Any]) -> list[float]:
    return list(map(float, stored))


def _converted(outcome: Outcome, convert: Callable[[Any], Any]) -> Outcome:
    """Return a copy of ``outcome`` with ``convert`` applied to each numeric column."""
    return outcome | {
        kind: {
            name: list(map(label, values)) if name == "feature" else convert(values)
            for name, values in outcome[kind].items()
        }
        for kind in ("features", "groups")
        if kind in outcome
    }


def _header(line: bytes, refusal: Callable[[str], ValueError]) -> dict[str, Any]:
    """Return the settings in a checkpoint's first line."""
    try:
        header = json.loads(line) if line.endswith(b"\n") else None
    except ValueError:
        header = None
    if not isinstance(header, dict) or header.get("format") != _FORMAT:
        raise refusal("is some other kind of file")
    if header.get("version") != _VERSION:
        raise refusal(f"has format version {header.get('version')}, not {_VERSION}")
    return header


def _replicates(file: BinaryIO) -> tuple[dict[int, list[Outcome]], list[int], int]:
    """Read on from the header: the replicates, any damaged lines, and where whole lines end."""
    saved, damaged, end = {}, [], file.tell()
    for position, line in enumerate(file, start=2):
        if not line.endswith(b"\n"):
            break
        try:
            record = json.loads(line)
            outcomes = [_converted(outcome, _restored) for outcome in record["outcomes"]]
            saved[record["replicate"]] = outcomes
        except ValueError, KeyError, TypeError, AttributeError:
            damaged.append(position)
        end += len(line)
    return saved, damaged, end


def load(path: str | os.PathLike[str]) -> Study:
    """Read the checkpoint of any study, finished or not, without running anything.

    Parameters
    ----------
    path : path
        What was given to `run` as ``checkpoint``. It may be in use, and is never changed.

    Returns
    -------
    Study
        Of the replicates that were saved. Damaged lines are left out, with a warning.

    Examples
    --------
    >>> import tempfile
    >>> from selinf.simulation import Estimates, Linear, load, run
    >>> def first_row(instance, rng):
    ...     return Estimates(instance.y[0], 1.0, truth=0.0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = run(Linear(n=10, p=1), first_row, 5, checkpoint=f"{folder}/study.jsonl")
    ...     load(f"{folder}/study.jsonl").replicates
    5
    """
    with Path(path).open("rb") as file:
        header = _header(
            file.readline(_LONGEST_HEADER),
            lambda reason: ValueError(f"{path} cannot be read as a checkpoint: it {reason}."),
        )
        saved, damaged, _ = _replicates(file)
    if damaged:
        warnings.warn(f"Left out the damaged lines of {path}: {listing(damaged)}.", stacklevel=2)
    study = Study(saved, header["confidence_level"])
    study.version = header.get("selinf", "0.1.0")  # That release did not record itself.
    return study


class Checkpoint:
    """The file that belongs to one study."""

    def __init__(self, path: Path, plan: Plan) -> None:
        self.path = path
        self._plan = plan
        settings = {"format": _FORMAT, "version": _VERSION, **plan.settings()}
        self._header = _line(settings | {"selinf": __version__})
        self._intact_bytes = 0

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out. The operating system lets go of the lock if this one is killed."""
        from filelock import FileLock, Timeout

        try:
            lock = FileLock(f"{self.path.resolve()}.lock").acquire(blocking=False)
        except Timeout:
            raise ValueError(
                f"The checkpoint {self.path} is in use by another run. Wait for that one to end, "
                "or choose another path; simulation.load reads what it has saved so far."
            ) from None
        with lock:
            yield

    def read(self) -> dict[int, list[Outcome]]:
        """Return the saved replicates, changing nothing; refuse a file that is not this study's."""
        if not self.path.exists():
            return {}
        with self.path.open("rb") as file:
            first = file.readline(_LONGEST_HEADER)
            if self._header[:-1].startswith(first):  # killed before the header was complete
                return {}
            self._check_settings(_header(first, self.refusal))
            saved, damaged, self._intact_bytes = _replicates(file)
        if damaged:
            raise ValueError(
                f"Line {damaged[0]} of the checkpoint {self.path} is damaged. Delete that "
                "line, and its replicate will be run again."
            )
        return saved

    @contextmanager
    def appending(self) -> Iterator[Callable[[int, list[Outcome]], None]]:
        """After `read`, cut off any unfinished line and yield a function that saves a replicate."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:

            def save(number: int, outcomes: list[Outcome]) -> None:
                stored = [_converted(outcome, _storable) for outcome in outcomes]
                file.write(_line({"replicate": number, "outcomes": stored}))
                file.flush()

            file.truncate(self._intact_bytes)
            if not self._intact_bytes:
                file.write(self._header)
            yield save

    def refusal(self, reason: str) -> ValueError:
        """Return the error for a file that this study must not write to."""
        return ValueError(
            f"The checkpoint {self.path} {reason}. It was left as it is: choose another path, "
            "or delete it to start afresh."
        )

    def _check_settings(self, header: dict[str, Any]) -> None:
        for name, value in self._plan.settings().items():
            if self._plan.differs(name, header.get(name)):
                raise self.refusal(
                    f"is of a different study: it has {name}={header.get(name)!r}, not {value!r}"
                )
