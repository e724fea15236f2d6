"""Time and memory of `selinf.winners`, against SciPy's false_discovery_control on the same rows."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import special, stats
from timing import cpu_time, exit_with_verdict, expect, peak_memory, print_header, print_row

import selinf

RULES = [
    {"top": 10},
    {"top": 50_000},
    {"threshold": 5.45},
    {"fdr": 0.05},
    {"fdr": 0.05, "hybrid": True},
]


def scan(count):
    """Return labelled z-scores, a tenth of them with an effect."""
    rng = np.random.default_rng(0)
    z = rng.normal(size=count) + rng.normal(scale=4, size=count) * (rng.random(count) < 0.1)
    return pd.Series(z, [f"rs{row}" for row in range(count)])


def call_text(rule):
    return f"`{', '.join(f'{name}={value}' for name, value in rule.items())}`"


def independent():
    z, errors = scan(10**6), np.ones(10**6)
    peer, _ = cpu_time(partial(stats.false_discovery_control, 2 * special.ndtr(-z.abs().values)))
    print_header("A million estimates", "Winners", "CPU ms", "Times SciPy's", "Peak MB")
    for rule in RULES:
        call = partial(selinf.winners, z, errors, **rule)
        time, fit = cpu_time(call)
        memory = peak_memory(call)
        print_row(call_text(rule), f"{len(fit.selected):,}", time, time / peer, memory)
        expect(f"{rule} in 5 times SciPy's time", time < 5 * peer)
        expect(f"{rule} in 200 bytes an estimate", memory < 200)


def correlated(count=2000):
    cov = 0.8 ** np.abs(np.subtract.outer(*[np.arange(count)] * 2))
    z = np.linalg.cholesky(cov) @ scan(count).to_numpy()
    print_header(f"{count:,} correlated estimates", "Winners", "CPU ms")
    for rule in [{"top": 10}, {"top": 10, "hybrid": True}, {"fdr": 0.05}]:
        time, fit = cpu_time(partial(selinf.winners, z, cov=cov, **rule), repeats=2)
        print_row(call_text(rule), len(fit.selected), time)


if __name__ == "__main__":
    independent()
    correlated()
    exit_with_verdict()
