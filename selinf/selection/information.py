"""How much information the queries leave for inference."""

import numpy as np

from selinf.selection.data import Data
from selinf.selection.record import Selection


def information_left(data: Data, queries: list[Selection]) -> float:
    """Return the share that is left given all that the queries saw, about 1 / (1 + Σ 1/τ²)."""
    seen, rows = 0.0, np.ones(data.n, dtype=bool)
    for query in queries:
        if query.problem is None and query.noise.shown is not None:
            rows &= ~query.noise.shown
            continue
        ratios = query.noise.information_seen(lambda: data.score_variance(data.loss))
        seen += np.max(np.broadcast_to(ratios, data.loss.size)[query.candidates], initial=0.0)
    return float(rows.mean() / (1 + seen * rows.mean()))
