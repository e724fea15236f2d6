"""A study resumes from wherever it was stopped, and never writes to a file that is not its own."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selinf.simulation import Estimates, Graph, Linear, Poisson, Workload, load, run

DESIGN = Graph(n=20, p=4)


def method(instance, rng):
    """Give what JSON lacks: tuples, NaN and infinity."""
    estimate = instance.X[0, :3] + rng.standard_normal(3)
    return Estimates(estimate, [1, np.nan, np.inf], selected=[(0, 1), (0, 2), (1, 3)])


def assert_same(study, replicates):
    pd.testing.assert_frame_equal(
        study.rows, run(DESIGN, method, replicates).rows, check_exact=True
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new folder" / "study.jsonl"


def test_an_interrupted_study_runs_only_what_is_missing(path):
    state = SimpleNamespace(stop=10, calls=[])

    def interruptible(instance, rng):
        if instance.replicate == state.stop:
            raise KeyboardInterrupt
        state.calls.append(instance.replicate)
        return method(instance, rng)

    with pytest.raises(KeyboardInterrupt):
        run(DESIGN, interruptible, 12, checkpoint=path)
    state.stop, state.calls = None, []
    assert_same(run(DESIGN, interruptible, 14, checkpoint=path), 14)
    replayed = [0, 1, 2]
    assert state.calls == [*replayed, 10, 11, 12, 13]


def test_the_file_is_strict_json_and_asking_for_fewer_keeps_it(path):
    run(DESIGN, method, 5, checkpoint=str(path))
    before = path.read_text()
    header, *lines = (json.loads(x, parse_constant=pytest.fail) for x in before.splitlines())
    assert (header["format"], header["version"]) == ("selinf-study", 1)
    assert [line["replicate"] for line in lines] == list(range(5))
    assert_same(run(DESIGN, method, 2, checkpoint=path), 2)
    assert path.read_text() == before


@given(cut=st.integers(0, 200) | st.integers(200, 2000))
def test_a_kill_at_any_byte_is_survived(tmp_path_factory, cut):
    path = tmp_path_factory.mktemp("killed") / "study.jsonl"
    run(DESIGN, method, 4, checkpoint=path)
    whole = path.read_bytes()
    path.write_bytes(whole[:cut])
    assert_same(run(DESIGN, method, 4, checkpoint=path), 4)
    assert path.read_bytes() == whole


def test_failed_replicates_are_tried_again(path):
    def short_of_memory(instance, rng):
        if instance.replicate == 1:
            raise MemoryError
        return method(instance, rng)

    with pytest.warns(UserWarning, match="1 of 4"):
        run(DESIGN, short_of_memory, 4, checkpoint=path)
    for _ in range(2):
        assert_same(run(DESIGN, method, 4, checkpoint=path), 4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"design": Linear(n=20, p=4)}, "design="),
        ({"seed": 1}, "seed=0, not 1"),
        ({"seeding": "reused"}, "seeding="),
        ({"confidence_level": 0.95}, "confidence_level="),
        ({"method": {"other": method}}, "methods="),
        ({"method": lambda instance, rng: method(instance, rng.spawn(1)[0])}, "comes out other"),
    ],
)
def test_another_study_is_refused(path, change, message):
    run(DESIGN, method, 3, checkpoint=path)
    path.write_bytes(before := path.read_bytes()[:-5])
    with pytest.raises(ValueError, match=f"different study.*{message}"):
        run(**{"design": DESIGN, "method": method} | change, replicates=5, checkpoint=path)
    assert path.read_bytes() == before


def test_a_changed_method_is_noticed_though_the_first_replicates_are_empty(path):
    def rare(std_error):
        return lambda instance, rng: Estimates(1, std_error, 0) if instance.replicate > 5 else {}

    run(DESIGN, rare(1), 8, checkpoint=path)
    with pytest.raises(ValueError, match="replicate 6 now comes out otherwise"):
        run(DESIGN, rare(2), 8, checkpoint=path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"age,chd\n50,1\n", "other kind of file"),
        (b"one unfinished line", "other kind of file"),
        (b"\x80\x04\xff\n", "other kind of file"),
        (b'{"format": "theirs"}\n', "other kind of file"),
        (b'{"format": "selinf-study", "version": 2}\n', "version 2"),
    ],
)
def test_a_foreign_file_is_left_alone(tmp_path, content, message):
    path = tmp_path / "theirs"
    path.write_bytes(content)
    with pytest.raises(ValueError, match=message):
        run(DESIGN, method, 2, checkpoint=path)
    assert path.read_bytes() == content


def test_a_damaged_line_is_named_and_can_be_deleted(path):
    run(DESIGN, method, 3, checkpoint=path)
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([*lines[:2], b"{garbled\n", *lines[3:]]))
    with pytest.raises(ValueError, match=r"Line 3 .* is damaged"):
        run(DESIGN, method, 3, checkpoint=path)
    path.write_bytes(b"".join([*lines[:2], *lines[3:]]))
    assert_same(run(DESIGN, method, 3, checkpoint=path), 3)


def test_the_released_checkpoint_loads():
    released = Path(__file__).parents[1] / "data" / "released"
    expected = json.loads((released / "expected.json").read_text())["study"]
    study = load(released / "study.jsonl")
    assert len(study.rows) == expected["rows"]
    assert study.rows["pvalue"].tolist() == expected["pvalue"]
    assert "Made with selinf 0.1.0" in str(study)


def test_load_reads_what_is_left_of_a_damaged_file_and_changes_nothing(path):
    rows = run(DESIGN, method, 5, checkpoint=path).rows
    pd.testing.assert_frame_equal(load(str(path)).rows, rows, check_exact=True)
    header, *lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(before := b"".join([header, lines[3], b"{garbled\n", lines[1], lines[4][:9]]))
    with pytest.warns(UserWarning, match=r"damaged lines .*: 3\."):
        study = load(path)
    kept = rows.query("replicate in [1, 3]").reset_index(drop=True)
    pd.testing.assert_frame_equal(study.rows, kept, check_exact=True)
    assert (study.replicates, path.read_bytes()) == (2, before)
    path.write_bytes(header)
    assert "Simulation of 0 replicates" in str(load(path))
    path.write_bytes(b"age,chd\n")
    with pytest.raises(ValueError, match="other kind of file"):
        load(path)


def first_row(instance, rng):
    return Estimates(instance.X[0, 0], 1.0, 0.0)


@pytest.mark.parametrize("wrap", [lambda design: design, lambda design: Workload(design, 0.1)])
def test_a_checkpoint_from_before_a_field_was_added_resumes(path, wrap):
    design = Poisson(n=20, p=2, intercept=1.0)
    run(wrap(design), first_row, 2, checkpoint=path)
    older = path.read_text().replace(", dispersion=0.0", "")
    assert older != path.read_text()
    path.write_text(older)
    for change in [{"dispersion": 0.05}, {"intercept": 0.0}]:
        with pytest.raises(ValueError, match="different study: it has design="):
            run(wrap(replace(design, **change)), first_row, 3, checkpoint=path)
    assert run(wrap(design), first_row, 3, checkpoint=path).replicates == 3


WAITS_AT_THE_THIRD = """
import sys
from selinf.simulation import Estimates, Linear, run

def method(instance, rng):
    if instance.replicate == 2:
        print(flush=True)
        sys.stdin.read()
    return Estimates(instance.X[0, 0], 1.0, 0.0)

run(Linear(n=5, p=1), method, 4, checkpoint=sys.argv[1])
"""


def test_a_second_run_is_refused_until_the_first_is_killed(path):
    command = [sys.executable, "-c", WAITS_AT_THE_THIRD, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        before, link = path.read_bytes(), path.with_name("link.jsonl")
        link.symlink_to(path)
        for name in path, link:
            with pytest.raises(ValueError, match="in use by another run"):
                run(Linear(n=5, p=1), first_row, 4, checkpoint=name)
        assert (load(path).replicates, path.read_bytes()) == (2, before)
        first.kill()
    assert run(Linear(n=5, p=1), first_row, 4, checkpoint=path).replicates == 4
