"""What a study is, and how one of its replicates is made."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from selinf._support.seeds import stream
from selinf.simulation.instance import Instance
from selinf.simulation.scoring import score

# The "method", the name of its "fit" or None, and then either "error" or the scored blocks.
type Outcome = dict[str, Any]

SEEDINGS = ("independent", "matched", "reused")


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_blas_thread() -> Any:
    """Return a context in which sums round alike, however many cores a worker was given."""
    return _thread_pools().limit(limits=1, user_api="blas")


def _without_defaults(text: str, design: Any) -> str:
    """Drop from a design's repr the fields at their defaults, which an older release may lack."""
    if dataclasses.is_dataclass(design):
        for field in dataclasses.fields(design):
            text = re.sub(re.escape(f", {field.name}={field.default!r}") + "(?=[,)])", "", text)
            text = _without_defaults(text, getattr(design, field.name))
    return text


@dataclasses.dataclass(frozen=True)
class Plan:
    """All that decides the outcomes of a replicate, apart from its number."""

    design: Callable[[np.random.Generator], Any]
    methods: dict[str, Callable[[Any, Any], Any]]  # a lone method is named ""
    confidence_level: float
    seed: int
    seeding: str
    raise_errors: bool

    def settings(self) -> dict[str, Any]:
        """Return what a checkpoint records, to tell this study from another."""
        # The repr of any other callable may hold an address, which changes from run to run.
        built_in = type(self.design).__module__.startswith("selinf.")
        return {
            "design": repr(self.design) if built_in else "custom",
            "methods": list(self.methods),
            "confidence_level": self.confidence_level,
            "seed": self.seed,
            "seeding": self.seeding,
        }

    def differs(self, name: str, saved: Any) -> bool:
        """Tell whether a checkpoint's value of a setting is not this study's."""
        value = self.settings()[name]
        if name == "design" and value != "custom":
            return _without_defaults(str(saved), self.design) != _without_defaults(
                value, self.design
            )
        return bool(saved != value)

    def replicate(self, number: int) -> tuple[int, list[Outcome]]:
        """Draw one instance and score every method on it."""
        outcomes: list[Outcome] = []
        with one_blas_thread(), self._recording_errors(outcomes, number, list(self.methods)):
            instance = self.design(self._data_rng(number))
            if isinstance(instance, Instance):
                instance = dataclasses.replace(instance, replicate=number)
            for method in self.methods:
                with self._recording_errors(outcomes, number, [method]):
                    self._apply(method, instance, number, outcomes)
        return number, outcomes

    def _apply(self, method: str, instance: Any, number: int, outcomes: list[Outcome]) -> None:
        result = self.methods[method](instance, self._method_rng(number))
        named = isinstance(result, Mapping)
        fits = {str(name): fit for name, fit in result.items()} if named else {None: result}
        for name, fit in fits.items():
            with self._recording_errors(outcomes, number, [method], name):
                blocks = score(fit, instance, self.confidence_level)
                outcomes.append({"method": method, "fit": name, **blocks})

    def _data_rng(self, number: int) -> np.random.Generator:
        if self.seeding == "matched":
            return np.random.default_rng(self.seed + number)
        return stream([self.seed], number, 0)

    def _method_rng(self, number: int) -> np.random.Generator | int:
        if self.seeding == "independent":
            return stream([self.seed], number, 1)
        return self.seed + number if self.seeding == "matched" else self.seed

    @contextmanager
    def _recording_errors(
        self, outcomes: list[Outcome], number: int, methods: list[str], fit: str | None = None
    ) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.raise_errors:
                if (note := f"In replicate {number}.") not in getattr(error, "__notes__", []):
                    error.add_note(note)
                raise
            message = f"{type(error).__name__}: {error}"
            outcomes.extend({"method": name, "fit": fit, "error": message} for name in methods)
