"""Coverage of selinf.adaptive's 95% intervals, with the truth recomputed for what was learned.

python benchmarks/adaptive_coverage.py [--replicates 2000] [words that a row's name must hold]
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from timing import exit_with_verdict, expect

from tests.adaptive import designs

DEFAULTS = {
    "best of 20 tied means, n = 500": (designs.tied_means, {}),
    "best of 20 tied means, n = 100": (designs.tied_means, {"n": 100}),
    "best of 20 tied means, 100 clusters of 8": (designs.clustered_means, {}),
    "risk of a tree, n = 1000": (designs.risk, {}),
    "risk of a tree minus a line, n = 1000": (designs.risk_difference, {}),
    "risk for a rare outcome, n = 2000": (designs.rare_outcome_risk, {}),
    "model effect of a tree, n = 1000": (designs.model_effect, {}),
    "average effect, n = 1000": (designs.average_effect, {}),
    "average effect, binary, n = 1000": (designs.average_effect, {"binary": True}),
    "average effect, plain, n = 1000": (designs.average_effect, {"folds": None}),
    "subgroup, n = 2000": (designs.subgroup_effect, {}),
    "subgroup, binary, n = 2000": (designs.subgroup_effect, {"binary": True}),
    "subgroup, no effect, n = 2000": (designs.subgroup_effect, {"effect": "none"}),
    "subgroup, 400 clusters of 5": (designs.clustered_subgroup, {}),
    "subgroup, n = 189": (designs.subgroup_effect, {"n": 189}),
    "subgroup, binary, n = 189": (designs.subgroup_effect, {"n": 189, "binary": True}),
    "difference, n = 2000": (designs.subgroup_effect, {"difference": True}),
    "difference, constant effect, n = 189": (
        designs.subgroup_effect,
        {"n": 189, "effect": "constant", "difference": True},
    ),
    "difference, 400 clusters of 5": (designs.clustered_subgroup, {"difference": True}),
    "rule, more is better, n = 189": (
        designs.rule_effect,
        {"n": 189, "binary": False, "better": "higher"},
    ),
    "rule, n = 2000": (designs.rule_effect, {}),
    "rule, no effect, n = 2000": (designs.rule_effect, {"effect": "none"}),
}
# Each breaks an assumption, so it gets fewer replicates: the failures are plain to see.
CONTRASTS = {
    "wrong outcome model": (designs.wrong_models, {"outcome": True, "propensity": False}),
    "wrong outcome model, n = 4000": (
        designs.wrong_models,
        {"outcome": True, "propensity": False, "n": 4000},
    ),
    "wrong propensity model": (designs.wrong_models, {"outcome": False, "propensity": True}),
    "both models wrong": (designs.wrong_models, {"outcome": True, "propensity": True}),
    "tied means, cross": (designs.tied_means, {"scheme": "cross"}),
    "tied means, clusters ignored": (designs.clustered_means, {"grouped": False}),
    "rule, no effect, cross": (designs.rule_effect, {"effect": "none", "scheme": "cross"}),
    "risk of a tree, reuse": (designs.risk, {"scheme": "reuse"}),
    "risk of a tree, whole": (designs.risk, {"scheme": "whole"}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--replicates", type=int, default=2000)
    arguments = parser.parse_args()
    print("| Design | Intervals | Coverage, % (s.e.) | Bias (s.e.) |\n|---|---|---|---|")
    for rows, count in [(DEFAULTS, arguments.replicates), (CONTRASTS, arguments.replicates // 2)]:
        for name, (design, options) in rows.items():
            if all(word in name for word in arguments.words):
                study = designs.simulate(design, count, **options)
                line = study.summary().iloc[0]
                coverage = f"{100 * line['coverage']:.1f} ({100 * line['coverage_se']:.1f})"
                bias = "{:.4f} ({:.4f})".format(*designs.bias(study))
                print(f"| {name} | {line['pivots']:.0f} | {coverage} | {bias} |", flush=True)
                if rows is DEFAULTS:
                    expect(name, 0.93 <= line["coverage"] <= 0.97)
    exit_with_verdict()


if __name__ == "__main__":
    main()
