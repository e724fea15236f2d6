"""Coverage of 90% intervals for every problem, family, randomizer and model.

Writes the table of docs/calibration.md, and fails if a row misses its band.
"""

import argparse
import itertools
import math
import re
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from calibration_cases import CASES
from calibration_studies import CALLS
from joblib import Parallel, delayed
from scipy import stats

import selinf
from selinf.simulation import run

PAGE = Path(__file__).parents[1] / "docs" / "calibration.md"
ROWS = [*CASES, *CALLS]
HEADER = (
    "| Problem | Family | Randomizer | How | Accuracy | Pivots | Coverage | Naive coverage "
    "| Power | Mean length | Median length | Split coverage | Split median length | Holds |\n"
    + "|---" * 14
    + "|"
)


def band(case, fit):
    if getattr(case, "band", None):
        return case.band
    if fit.accuracy == "exact":
        return 0.9, 0.9
    return 0.885, 0.95 if "σ is estimated" in " ".join(str(fit).split()) else 0.92


def study_case(number, pivots):
    selinf.config.progress, selinf.config.threads = False, 1
    case, start = ROWS[number], time.process_time()
    replicates, pivots = 40, pivots * getattr(case, "share", 1.0)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        while True:
            study = run(case.design, case, replicates, seed=number, checkpoint=Path(folder, "rows"))
            summary = study.summary(case.where)
            found = summary.loc["selective", "pivots"]
            if found >= pivots:
                break
            replicates = math.ceil(replicates * 1.03 * pivots / max(found, 1))
    fit = first_fit(case)
    own, naive = summary.loc["selective"], summary.loc["selective (naive)"]
    split = summary.loc["split"] if "split" in summary.index else None
    low, high = band(case, fit)
    miss = max(low - own.coverage, own.coverage - high, 0.0) / own.coverage_se
    pvalue = min(1.0, stats.norm.sf(miss) * (2 if low == high else 1))
    cells = [
        case.name,
        fit.family,
        case.randomizer,
        ", ".join(how(case, fit)),
        fit.accuracy,
        f"{own.pivots:.0f}" + f" ({own.failed:.0f} fits failed)" * bool(own.failed),
        f"{100 * own.coverage:.1f} ± {100 * own.coverage_se:.1f}",
        f"{100 * naive.coverage:.1f}",
        "" if math.isnan(own.power) else f"{100 * own.power:.0f}",
        f"{own.mean_length / naive.mean_length:.2f}",
        f"{own.median_length / naive.median_length:.2f}",
        "" if split is None else f"{100 * split.coverage:.1f}",
        "" if split is None else f"{split.median_length / naive.median_length:.2f}",
    ]
    progress = f"{number} {' | '.join(cells)} | uniform {own.uniformity_pvalue:.2g}"
    if "selective (groups)" in summary.index:
        groups = summary.loc["selective (groups)"]
        progress += f" | group nulls {groups.type_1_error:.3f} ± {groups.type_1_error_se:.3f}"
    print(f"{progress} | {time.process_time() - start:.0f} s", file=sys.stderr, flush=True)
    return cells, pvalue


def first_fit(case):
    """Return a fit with rows, to read its settings from."""
    for seed in itertools.count():
        rng = np.random.default_rng(seed)
        fit = case(case.design(rng), rng)["selective"]
        fit = fit[0] if isinstance(fit, tuple) else fit
        if fit.selected:
            return fit


def how(case, fit):
    if model := getattr(case, "options", {}).get("model"):
        yield model
    if fit.controls is not None:
        yield "double selection"
    else:
        yield fit.method + f" given the {fit.given}" * (fit.method == "rerun")
    if "as given" in " ".join(str(fit).split()):
        yield "σ known"


def holm_holds(pvalues, level=0.01):
    order, holds = np.argsort(pvalues), np.ones(len(pvalues), dtype=bool)
    passed = np.array(pvalues)[order] > level / np.arange(len(pvalues), 0, -1)
    holds[order] = np.logical_or.accumulate(passed)
    return holds


def report(rows, write):
    holds = holm_holds([pvalue for _, pvalue in rows])
    lines = [
        f"| {' | '.join(cells)} | {'yes' if held else '**no**'} |"
        for (cells, _), held in zip(rows, holds, strict=True)
    ]
    if write:
        table = "\n".join([HEADER, *lines]) + "\n"
        PAGE.write_text(re.sub(r"(?ms)^\| Problem \| Family.*", lambda _: table, PAGE.read_text()))
    sys.exit(f"{np.count_nonzero(~holds)} rows miss their bands." if not holds.all() else 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, help="only these rows, leaving the page as is")
    parser.add_argument("--pivots", type=int, default=3000)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    numbers = args.rows or range(len(ROWS))
    rows = Parallel(args.jobs)(delayed(study_case)(number, args.pivots) for number in numbers)
    report(rows, write=not args.rows)


if __name__ == "__main__":
    main()
