"""Random streams that repeat on a rerun, yet are fresh for each response."""

import hashlib
from typing import Any

import numpy as np

from selinf._support.arrays import Floats


def entropy_from(rng: Any) -> list[int]:
    """Draw seed words from anything that ``numpy.random.default_rng`` takes; none from None."""
    if rng is None:
        return []
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        wanted = "None, a whole number from 0 up, or a NumPy Generator"
        raise type(error)(f"rng must be {wanted}, not {rng!r}.") from None
    return [int(word) for word in generator.integers(2**32, size=4)]


def rank_hash(values: Floats) -> list[int]:
    """Hash each column's ranks into seed words, so that a change of units changes nothing."""
    digest = hashlib.blake2b(digest_size=16)
    for column in values.reshape(len(values), -1).T:
        order, ranks = np.argsort(column), np.empty(len(column), dtype="<i8")
        ordered, places = column[order], np.arange(len(column))
        places[1:][ordered[1:] == ordered[:-1]] = 0  # Ties all take the rank of the first.
        ranks[order] = np.maximum.accumulate(places)
        digest.update(ranks.tobytes())
    return [int(word) for word in np.frombuffer(digest.digest(), dtype="<u4")]


def stream(entropy: list[int], *key: int) -> np.random.Generator:
    """Return the generator that ``key`` names; different keys give independent ones."""
    return np.random.default_rng(
        np.random.SeedSequence(np.array(entropy, np.uint32), spawn_key=key)
    )
