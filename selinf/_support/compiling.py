"""The one way in which this package compiles a function with Numba."""

import contextlib
import functools
import re
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import caching, event

from selinf._support.progress import config

# Reordering sums lets loops vectorize. The flags that assume away infinities and NaN stay off.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}


_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(
    r"^ *(?:from|import) selinf\.([\w.]+)(?: import (\([^)]*\)|.*))?", re.MULTILINE
)


@functools.cache
def _read(path: Path) -> tuple[int, list[Path]]:
    """Return a source file's checksum, and the files of this package that it imports."""
    source = path.read_text(encoding="utf-8")
    modules = [
        _PACKAGE.joinpath(*module.split("."), name).with_suffix(".py")
        for module, names in _IMPORT.findall(source)
        for name in ["", "__init__", *re.findall(r"\w+", names)]
    ]
    return zlib.crc32(source.encode()), [module for module in modules if module.is_file()]


def _checksums(path: Path) -> tuple[int, ...]:
    """Return the checksums of a file and of all that it imports, however indirectly."""
    reached = [path]
    for file in reached:
        reached += [module for module in dict.fromkeys(_read(file)[1]) if module not in reached]
    return tuple(_read(file)[0] for file in reached)


class _ImportAwareCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache, which also goes stale when a callee or constant in another file changes."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return *super()._index_key(sig, codegen), _checksums(
            Path(self._py_func.__code__.co_filename)
        )


class _Notice(event.Listener):  # type: ignore[misc]
    """Says once that the package is compiling."""

    said = False

    def on_start(self, event: Any) -> None:
        ours = str(event.data["dispatcher"].py_func.__module__).startswith("selinf.")
        if ours and not self.said and config.progress:
            self.said = True
            print("selinf: compiling for this machine; later runs skip this.", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Notice())


def _compile[F: Callable[..., Any]](function: F, **options: Any) -> F:
    dispatcher = numba.njit(**_OPTIONS | options)(function)
    # With no writable folder, as in a read-only install, every process compiles for itself.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _ImportAwareCache(function)
    return cast(F, dispatcher)


def compiled[F: Callable[..., Any]](function: F) -> F:
    """Compile ``function`` at its first call, and keep it on disk."""
    return _compile(function)


def compiled_inside[F: Callable[..., Any]](function: F) -> F:
    """Compile a function as part of its only caller, which spares optimizing it twice."""
    return _compile(function, inline="always")


def compiled_leaf[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that makes no arrays, and so can skip counting references to them."""
    return _compile(function, _nrt=False)


def compiled_inline[F: Callable[..., Any]](function: F) -> F:
    """Compile a small leaf of hot loops, where passing arrays would cost more than its work."""
    return _compile(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)
