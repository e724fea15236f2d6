"""New processes: the demonstration, the kernels' cache, and a read-only install."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import selinf


def python(*arguments, cwd, **environment):
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    return done


def test_a_second_process_runs_the_demonstration_from_the_cache(tmp_path):
    first, second = (
        python("-m", "selinf", cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)
    )
    assert first.stderr.count("compiling") == 1
    assert "compiling" not in second.stderr
    assert "bmi" in first.stdout
    assert first.stdout == second.stdout


def test_a_read_only_install_imports_and_runs(tmp_path):
    package = tmp_path / "selinf"
    shutil.copytree(
        Path(selinf.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file where each cache folder would go stops even the superuser from writing there.
    for folder in [package, *(path for path in package.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()
    blocked = str(package / "__pycache__")
    code = (
        "import selinf; from selinf._support.numerics import normal_edges as edges; selinf.lasso; "
        "print(selinf.__file__, round(edges(0.0, 50.0)[0], 4))"
    )
    done = python(
        "-c", code, cwd=tmp_path, HOME=blocked, XDG_CACHE_HOME=blocked, NUMBA_CACHE_DIR=""
    )
    assert done.stdout.split() == [str(package / "__init__.py"), "0.7979"]


def test_importing_loads_no_heavy_library(tmp_path):
    code = "import sys, selinf; selinf.lasso; print(*sys.modules)"
    loaded = set(python("-c", code, cwd=tmp_path).stdout.split())
    assert not loaded & {"sklearn", "matplotlib", "formulaic", "arviz_stats", "tqdm", "joblib"}


def test_other_code_still_compiles_beside_ours():
    import numba

    import selinf._support.compiling  # noqa: F401

    generated = eval("lambda x: x + 1", {})  # Such a function has no module.
    assert numba.njit(generated)(1) == 2
