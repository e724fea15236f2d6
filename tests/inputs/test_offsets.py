import numpy as np
import pytest

from selinf.inputs.read import read_dataset


def counts(low, high, seed, rate=2.0):
    rng = np.random.default_rng(seed)
    x, exposure = rng.normal(size=400), rng.uniform(low, high, 400)
    mean = rate * exposure / exposure.mean() * np.exp(0.5 * x) * rng.gamma(2, 0.5, 400)
    return x, rng.poisson(mean), exposure


@pytest.mark.parametrize("span", [(1, 1000), (1000, 1010), (1, 30), (0.5, 10)])
def test_an_unlogged_exposure_is_refused(span):
    for seed in range(10):
        x, y, exposure = counts(*span, seed)
        with pytest.raises(ValueError, match=r"cannot be the logarithm.*exposure="):
            read_dataset(x, y, family="poisson", offset=exposure)


def test_a_narrow_unlogged_exposure_gets_a_note():
    x, y, exposure = counts(1, 5, 0)
    assert (
        "may not be a logarithm" in read_dataset(x, y, family="poisson", offset=exposure).notes[0]
    )


@pytest.mark.parametrize("rate", [0.05, 2, 100])
@pytest.mark.parametrize("span", [(1, 2), (1, 1000), (1e4, 1e7)])
def test_a_logarithm_is_accepted(span, rate):
    for seed in range(20):
        x, y, exposure = counts(*span, seed, rate)
        assert read_dataset(x, y, family="poisson", offset=np.log(exposure)).notes == []


def test_log_follow_up_is_accepted_although_events_shorten_it():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    time = 1 + 300 * np.exp(2 * x) * rng.exponential(size=2000)
    follow_up = np.minimum(time, 3650)
    assert read_dataset(x, time < 3650, family="poisson", offset=np.log(follow_up)).notes == []
