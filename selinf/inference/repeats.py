"""Many runs of one randomized analysis, combined into one answer that depends little on chance."""

import functools
import itertools
import warnings
from collections.abc import Callable, Hashable
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selinf._support.arrays import Floats
from selinf._support.checks import check_count
from selinf._support.normal import pvalue_from_log_odds
from selinf._support.parallel import in_parallel
from selinf._support.seeds import entropy_from, stream
from selinf.results.fit import Fit
from selinf.results.repeats import Repeats

_HOPELESS = 10  # When this many runs fail at the start, the cause is the input and not the draw.


class _Run(NamedTuple):
    """The little that is kept of a fit."""

    selected: list[Hashable]
    pvalues: Floats
    title: str
    accuracy: str
    candidates: list[Hashable] | None  # sent only by the first runs, as the list can be long


def repeat(
    function: Callable[..., Fit],
    X: Any,
    y: Any = None,
    *,
    times: int = 100,
    n_jobs: int | None = None,
    rng: Any = None,
    **options: Any,
) -> Repeats:
    """Repeat a randomized analysis, and give each feature one family-wise p-value.

    A single run's selection depends on its random draw, and so on the order of the rows. Repeats
    buy stability, not power.

    Parameters
    ----------
    function : callable
        Such as `lasso`, or any ``function(X, y, rng=...)`` that returns a `Fit` and hands ``rng``
        to its `Analysis`. It is called without ``y`` if there is none.
    X, y
        As ``function`` takes them: arrays, data frames, or a formula with ``data=``.
    times : int
        How many runs. One that fails counts as selecting nothing, with a warning.
    n_jobs : int, optional
        Workers, as in joblib, whose ``parallel_config`` also chooses the backend.
    rng : int or Generator, optional
        Seeds all the runs. None also gives the same answer every time.
    **options
        Passed on to ``function``.

    Returns
    -------
    Repeats

    Examples
    --------
    >>> import numpy as np, selinf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 20))
    >>> r = selinf.repeat(selinf.lasso, X, X[:, 4] + rng.normal(size=100), times=20)
    >>> r.table.query("pvalue < 0.05")["share_selected"].to_dict()
    {4: 1.0}
    """
    if not callable(function):
        raise TypeError(
            "The first argument must be a function such as selinf.lasso, which takes the data, "
            f"not a {type(function).__name__}."
        )
    times = check_count("times", times, least=2)
    if options.get("draw") is not None:
        raise ValueError("draw= would give every run the same draw. Seed them with rng= instead.")
    call = functools.partial(function, *([X] if y is None else [X, y]), **options)
    work = functools.partial(_run, call, entropy_from(rng))
    with closing(in_parallel(work, range(times), n_jobs, "repeating")) as results:
        runs = list(itertools.islice(results, _HOPELESS))
        errors = [run for run in runs if isinstance(run, Exception)]
        if len(errors) == len(runs):
            errors[0].add_note(f"Each of the first {len(runs)} runs failed.")
            raise errors[0]
        runs += results
    repeats = _collect(runs)
    if repeats.failures:
        warnings.warn(f"{repeats.failure_note()} See the result's failures.", stacklevel=2)
    return repeats


def _run(call: Callable[..., Fit], entropy: list[int], number: int) -> _Run | Exception:
    try:
        fit = call(rng=int(stream(entropy, number).integers(2**63)))
    except (ArithmeticError, RuntimeError, ValueError) as error:  # what an unlucky draw can cause
        return error
    if not isinstance(fit, Fit):
        raise TypeError(f"function must return a Fit, not a {type(fit).__name__}.")
    # Given its own feature alone, a row's p-value does not hold the number of rows fixed.
    pvalues = pvalue_from_log_odds((fit._set_pivots or fit._pivots).null_test()[0])
    by_column = fit._column_sd is not None and number < _HOPELESS
    candidates = fit._column_names if by_column else None
    return _Run(fit.selected, pvalues, fit._notes[0], fit.accuracy, candidates)


def _collect(runs: list[_Run | Exception]) -> Repeats:
    done = {number: run for number, run in enumerate(runs) if isinstance(run, _Run)}
    names = dict.fromkeys(name for run in done.values() for name in run.selected)
    places = {name: place for place, name in enumerate(names)}
    pvalues = np.full((len(runs), len(names)), np.nan)
    for number, run in done.items():
        # A row that is not estimable was still selected, and gives no evidence.
        pvalues[number, [places[name] for name in run.selected]] = np.nan_to_num(run.pvalues, nan=1)
    first = next(iter(done.values()))
    return Repeats(
        runs=pd.DataFrame(pvalues, pd.RangeIndex(len(runs), name="run"), pd.Index(list(names))),
        failures={
            number: f"{type(run).__name__}: {run}"
            for number, run in enumerate(runs)
            if number not in done
        },
        _never_selected=[name for name in first.candidates or [] if name not in names],
        _title=first.title,
        _accuracies=sorted({run.accuracy for run in done.values()}),
    )
