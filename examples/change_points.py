"""Test the change points that ruptures finds in the mean of a series."""

import numpy as np
import ruptures

import selinf


def infer_changes(y, count, sigma=None):
    """Find ``count`` change points, and estimate the jump at each and the level between them."""
    n = len(y)
    steps = np.tri(n, n - 1, k=-1)  # column j is 0 up to row j, and 1 from row j + 1

    def find_steps(X, y):
        ends = ruptures.KernelCPD(min_size=5).fit_predict(y, count)
        return [end - 1 for end in ends[:-1]]

    analysis = selinf.Analysis(steps, y, sigma=sigma)
    found = analysis.select(selinf.Selector(find_steps), randomizer=None).active

    # Beside the other found steps, a step's coefficient is the difference between the means of
    # the two segments that it divides. So their sum compares the last segment with the first.
    contrasts = {f"jump at {j + 1}": {j: 1} for j in found}
    contrasts["last less first"] = dict.fromkeys(found, 1)
    return analysis.infer(contrasts=contrasts)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    y = np.repeat([0.0, 2.0, 0.5], 40) + rng.normal(size=120)
    print(infer_changes(y, count=3))  # one more than there are
