"""Run a study's replicates in parallel, resuming from a checkpoint if there is one."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from selinf._support.checks import check_choice, check_count, check_fraction
from selinf._support.parallel import in_parallel
from selinf.simulation.checkpoint import Checkpoint
from selinf.simulation.plan import SEEDINGS, Outcome, Plan, one_blas_thread
from selinf.simulation.study import Study

_REPLAYED = 3


def run(
    design: Callable[[np.random.Generator], Any],
    method: Callable[[Any, Any], Any] | Mapping[str, Callable[[Any, Any], Any]],
    replicates: int,
    *,
    confidence_level: float = 0.9,
    seed: int = 0,
    seeding: str = "independent",
    n_jobs: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    raise_errors: bool = False,
) -> Study:
    """Apply methods to many simulated data sets, and compare their answers with the truth.

    Parameters
    ----------
    design : callable
        ``design(rng)`` returns an `Instance`, or any data if the method supplies the truth.
    method : callable, or dict of them by name
        ``method(instance, rng)`` returns a fit, `Estimates`, a pair ``(result, truth)``, or a
        dict of those by name. All methods get the same instance and equal ``rng``.
    replicates : int
        How many data sets. A replicate is the same whatever their number.
    confidence_level : float
        Of the intervals. Tests reject at 1 minus this.
    seed : int
    seeding : {"independent", "matched", "reused"}
        By default data and method get independent generators. With ``"matched"``, replicate
        i has data from ``default_rng(seed + i)`` and its method gets the integer ``seed + i``.
        With ``"reused"``, the method gets the integer ``seed`` every time.
    n_jobs : int, optional
        Workers, as in joblib, whose ``parallel_config`` also chooses the backend.
    checkpoint : path, optional
        Save each replicate here as it finishes, and run only those missing or failed.
        While one run has the file, another is refused.
    raise_errors : bool
        Stop at the first exception. By default it is recorded, and the study ends with a warning.

    Returns
    -------
    Study

    Examples
    --------
    Testing the column that looks best, as if it had been chosen in advance:

    >>> from selinf.simulation import Estimates, Linear
    >>> def best_column(instance, rng):
    ...     scores = instance.X.T @ instance.y
    ...     best = np.abs(scores).argmax()
    ...     return Estimates(scores[best], 1.0, selected=[best], intercept=False)
    >>> study = run(Linear(n=50, p=20, scaling="norm"), best_column, replicates=200)
    >>> print(study.summary().loc["method", "coverage"] < 0.3)
    True
    """
    if not callable(design):
        raise TypeError(f"design must be callable as design(rng), not a {type(design).__name__}.")
    replicates = check_count("replicates", replicates)
    plan = Plan(
        design,
        _named_methods(method),
        check_fraction("confidence_level", confidence_level),
        check_count("seed", seed, least=0),
        check_choice("seeding", seeding, SEEDINGS),
        raise_errors,
    )
    if checkpoint is None:
        done = dict(_compute(plan, list(range(replicates)), n_jobs))
    else:
        file = Checkpoint(Path(checkpoint), plan)
        with file.locked():
            done = _resume(plan, replicates, n_jobs, file)
    study = Study({number: done[number] for number in range(replicates)}, plan.confidence_level)
    if len(study.failures):
        warnings.warn(f"{study.failure_note()} See study.failures.", stacklevel=2)
    return study


def _named_methods(method: Any) -> dict[str, Any]:
    methods = dict(method) if isinstance(method, Mapping) else {"": method}
    if not methods or not all(isinstance(k, str) and callable(f) for k, f in methods.items()):
        raise TypeError(
            "method must be callable as method(instance, rng), or a dict from names to such "
            f"functions, not {method!r}."
        )
    return methods


def _compute(plan: Plan, numbers: list[int], n_jobs: int | None) -> Any:
    """Yield each replicate's number and outcomes as it finishes."""
    # Limited here too, or one thread that finishes would lift the limit for the others.
    with one_blas_thread():
        yield from in_parallel(plan.replicate, numbers, n_jobs, "Simulating", ordered=False)


def _resume(
    plan: Plan, replicates: int, n_jobs: int | None, checkpoint: Checkpoint
) -> dict[int, list[Outcome]]:
    done = checkpoint.read()
    # Functions cannot be compared, but what they return can.
    complete = [number for number in sorted(done) if not _failed(done[number])]
    telling = sorted(complete or done, key=lambda number: not any(_values(done[number])))
    for number in telling[:_REPLAYED]:
        if not _agree(done[number], plan.replicate(number)[1]):
            raise checkpoint.refusal(
                f"is of a different study: replicate {number} now comes out otherwise, so the "
                "design or a method has changed, or takes randomness from elsewhere than its rng"
            )
    pending = [n for n in range(replicates) if n not in done or _failed(done[n])]
    if pending:
        with checkpoint.appending() as save, closing(_compute(plan, pending, n_jobs)) as results:
            for number, outcomes in results:
                save(number, outcomes)
                done[number] = outcomes
    return done


def _failed(outcomes: list[Outcome]) -> bool:
    return any("error" in outcome for outcome in outcomes)


def _values(outcomes: list[Outcome]) -> Iterator[tuple[tuple[Any, ...], float]]:
    """Yield every number in the outcomes, after a key that says which it is."""
    for outcome in outcomes:
        for kind in ("features", "groups"):
            block = outcome.get(kind, {})
            for column in block.keys() - {"feature"}:
                for feature, value in zip(block["feature"], block[column], strict=True):
                    yield (outcome["method"], outcome["fit"], kind, column, feature), value


def _agree(saved: list[Outcome], replayed: list[Outcome]) -> bool:
    """Tell whether all that succeeded before is the same now, up to another machine's rounding."""
    before, now = dict(_values(saved)), dict(_values(replayed))
    if not (before.keys() <= now.keys() if _failed(saved) else before.keys() == now.keys()):
        return False
    again = [now[key] for key in before]
    return np.allclose(list(before.values()), again, rtol=1e-6, atol=1e-10, equal_nan=True)
