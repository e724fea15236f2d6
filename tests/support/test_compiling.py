"""The kernels' cache, and the private parts of Numba that compiling builds on."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from numba.core import caching, codegen, compiler, registry

import selinf
from selinf._support import compiling, kernel_cache

# The constant LAPLACE comes from measure.py. Prints a score, then how often the cache served.
SCORE = (
    "from selinf.samplers.noise_laws import score; "
    "print(round(score(2, 1.0), 3), sum(score.stats.cache_hits.values()))"
)
# Stands in for a read-only disk, which file modes cannot do for the superuser.
READ_ONLY = """
import tempfile
def refuse(*_, **__): raise PermissionError
tempfile.TemporaryFile = refuse
"""


@pytest.fixture
def package(tmp_path):
    source, skipped = Path(selinf.__file__).parent, shutil.ignore_patterns("__pycache__")
    return shutil.copytree(source, tmp_path / "selinf", ignore=skipped)


def run(package, code):
    changes = {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(package.parent / "home")}
    options = {"cwd": package.parent, "env": os.environ | changes, "encoding": "utf-8"}
    return subprocess.check_output([sys.executable, "-c", code], **options).split()


def test_the_cache_serves_even_read_only_until_a_constant_in_another_file_changes(package):
    assert run(package, SCORE) == ["-1.0", "0"]
    assert run(package, READ_ONLY + SCORE) == ["-1.0", "1"]
    file = package / "samplers" / "measure.py"
    file.write_bytes(file.read_bytes().replace(b"LAPLACE, LOGISTIC =", b"LOGISTIC, LAPLACE ="))
    assert run(package, READ_ONLY + SCORE) == ["-0.462", "0"]


def test_the_checksum_follows_imports_however_indirect(package, monkeypatch):
    def checksum():
        kernel_cache._read.cache_clear()
        return kernel_cache._checksum.__wrapped__(package / "weights" / "planner.py")

    monkeypatch.setattr(kernel_cache, "_PACKAGE", package)
    for name, matters in [("_support/numerics.py", True), ("analysis.py", False)]:
        before = checksum()
        (package / name).write_bytes((package / name).read_bytes() + b"\nFAR = 9.0\n")
        assert (checksum() != before) == matters


def test_compiled_code_imports_only_in_ways_that_the_checksum_follows():
    for file in Path(selinf.__file__).parent.rglob("*.py"):
        lines = file.read_text(encoding="utf-8").splitlines()
        if any(line.startswith("@compiled") for line in lines):
            assert not [line for line in lines if line.startswith(("from .", "from selinf import"))]
        if file.name != "compiling.py":
            assert not [line for line in lines if "njit" in line]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (compiling._LinkedOnly, codegen.JITCodeLibrary),
        (compiling._CalleeCompiler, compiler.Compiler),
        (compiling._Kernel, registry.CPUDispatcher),
        (kernel_cache._AnyFolder, caching.InTreeCacheLocator),
        (kernel_cache._Results, caching.CompileResultCacheImpl),
        (kernel_cache.KernelCache, caching.FunctionCache),
    ],
)
def test_what_we_override_is_still_in_numba(ours, theirs):
    names = [name for name in vars(ours) if not name.startswith(("__", "_abc"))]
    assert names
    assert [name for name in names if not hasattr(theirs, name)] == []


def double(x):
    return 2 * x


def test_the_attributes_that_we_replace_are_still_in_numba():
    cache = numba.njit(cache=True)(double)._cache
    assert isinstance(cache._cache_file, caching.IndexDataCacheFile)


def test_a_callee_gets_no_machine_code_of_its_own():
    inner = compiling.compiled(double)
    assert numba.njit(lambda x: inner(x) + 1)(3) == 7
    assert inner.signatures == []
    (result,) = inner.callee.overloads.values()
    assert result.library.get_pointer_to_function(result.fndesc.llvm_func_name) == 0
