"""The time and memory of absorbed fixed effects, and of Cox's strata and delayed entry."""

from functools import partial

import numpy as np
from timing import cpu_time, exit_with_verdict, expect, peak_memory, print_header, print_row

import selinf
from selinf.losses.cox import Cox


def absorbed(rng, n=100_000):
    X, first = rng.normal(size=(n, 100)), rng.integers(10_000, size=n)
    y = 0.05 * X[:, :5].sum(axis=1) + rng.normal(size=n)
    plain = partial(selinf.lasso, X, y)
    time, memory = cpu_time(plain)[0], peak_memory(plain)
    print_header("Groups absorbed at 100,000 × 100", "Time over the plain call's", "Memory")
    cases = {"10,000": first} | {
        f"10,000 and {count:,}": [first, rng.integers(count, size=n)] for count in (10, 1000, 5000)
    }
    for name, labels in cases.items():
        call = partial(plain, absorb=labels)
        ratios = cpu_time(call)[0] / time, peak_memory(call) / memory
        print_row(name, *ratios)
        if name != "10,000 and 5,000":  # The goal is for about 10,000 groups in all.
            expect(f"absorbing {name} groups", ratios[0] <= 3 and ratios[1] <= 2)


def cox(rng):
    print_header("Cox's Hessian on 10 columns, ns a row", "Plain", "50 strata", "Delayed entry")
    for n in (10_000, 100_000, 1_000_000):
        Z, y = rng.normal(size=(n, 10)), np.column_stack([rng.random(n), rng.random(n) < 0.7])
        times = []
        for family in (Cox(), Cox(rng.integers(50, size=n)), Cox(entry=y[:, 0] * rng.random(n))):
            derivatives = family.likelihood(y, np.full(n, 1 / n)).derivatives(Z[:, 0])
            times.append(1e6 / n * cpu_time(partial(derivatives.hessian_times, Z), 2)[0])
        print_row(f"{n:,} rows", *times)
        expect(f"delayed entry at {n:,} rows in 4 times the plain time", times[2] < 4 * times[0])


if __name__ == "__main__":
    absorbed(np.random.default_rng(0))
    cox(np.random.default_rng(1))
    exit_with_verdict()
