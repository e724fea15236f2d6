"""The one way in which this package compiles a function with Numba.

Numba optimizes a function and makes machine code of it, and then does both again inside each of its
callers. To shorten the first run, here that is done only for the functions that Python calls.
"""

import gc
import sys
from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core import codegen, compiler, event, registry

from selinf._support.kernel_cache import KernelCache
from selinf._support.progress import config

# Reordering sums lets loops vectorize. The flags that assume away infinities and NaN stay off.
_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}


class _LinkedOnly(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Code that is optimized, and run, only as a part of its callers."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _CalleeCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.library = _LinkedOnly(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = self.state.flags.no_cpython_wrapper = True
        result = super().compile_extra(function)
        key = [].clear  # Callers look code up by its entry point, which may be any new built-in.
        context.insert_user_function(key, result.fndesc, [result.library])
        return result._replace(entry_point=key)


class _Kernel(registry.CPUDispatcher):  # type: ignore[misc]
    """A function as Python calls it. Compiled code that names it gets ``callee`` instead."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, {}, options)
        self.callee = registry.CPUDispatcher(function, {}, options, _CalleeCompiler)
        self._cache = KernelCache(function)

    @property
    def _numba_type_(self) -> Any:
        return numba.typeof(self.callee)

    def compile(self, signature: Any) -> Any:
        collecting = gc.isenabled()
        gc.disable()  # Numba makes so many objects that collecting them would add a tenth.
        try:
            return super().compile(signature)
        finally:
            if collecting:
                gc.enable()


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
    return function if numba.config.DISABLE_JIT else cast(F, _Kernel(function, _OPTIONS | options))


def compiled[F: Callable[..., Any]](function: F) -> F:
    """Compile ``function`` at its first call, and keep it on disk."""
    return _compile(function)


def compiled_leaf[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that makes no arrays, and so can skip counting references to them."""
    return _compile(function, _nrt=False)


def compiled_inline[F: Callable[..., Any]](function: F) -> F:
    """Compile a small leaf of hot loops, where passing arrays would cost more than its work."""
    return _compile(function, _nrt=False, forceinline=True)
