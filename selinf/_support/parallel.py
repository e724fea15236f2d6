"""Runs many calls on whichever joblib backend the user chose, behind a progress bar."""

import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

from selinf._support.progress import progress_bar

_ROUND = 8  # calls for each worker, where a backend can only return a whole list


def in_parallel[A, T](
    work: Callable[[A], T],
    items: Sequence[A],
    n_jobs: int | None,
    label: str,
    *,
    ordered: bool = True,
) -> Generator[T]:
    """Yield ``work`` of each item: in order, or else as each one finishes."""
    from joblib.parallel import Parallel, delayed, get_active_backend

    if get_active_backend()[0].supports_return_generator:
        parallel = Parallel(n_jobs, return_as="generator" if ordered else "generator_unordered")
        results = parallel(map(delayed(work), items))
    else:
        results = _in_rounds(work, items, n_jobs)
    with progress_bar(label, total=len(items)) as bar:
        for result in results:
            yield result
            bar.update()


def _in_rounds[A, T](work: Callable[[A], T], items: Sequence[A], n_jobs: int | None) -> Iterator[T]:
    """Serve the multiprocessing backend, which cannot stream results, nor pickle a closure."""
    from joblib import Parallel, delayed, effective_n_jobs

    workers = effective_n_jobs(n_jobs)
    if workers == 1:
        yield from map(work, items)
        return
    with Parallel(n_jobs) as parallel:
        for batch in itertools.batched(items, _ROUND * workers, strict=False):
            yield from parallel(delayed(_call)(_portable(work), item) for item in batch)


def _call(work: Callable[[Any], Any], item: Any) -> Any:
    return _portable(work(item))


def _portable(value: Any) -> Any:
    """Wrap a value so that cloudpickle sends it, and it arrives unwrapped."""
    from joblib import wrap_non_picklable_objects

    return wrap_non_picklable_objects(value, keep_wrapper=False)
