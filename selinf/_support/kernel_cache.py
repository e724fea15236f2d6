"""Keeps compiled code on disk, for as long as every file that it came from is unchanged."""

import functools
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import caching

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(
    r"^ *(?:from|import) selinf\.([\w.]+)(?: import (\([^)]*\)|.*))?", re.MULTILINE
)


@functools.cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    """Return a source file's checksum, and the files of this package that it imports."""
    source = path.read_text(encoding="utf-8")
    modules = [
        _PACKAGE.joinpath(*module.split("."), name).with_suffix(".py")
        for module, names in _IMPORT.findall(source)
        for name in ["", "__init__", *re.findall(r"\w+", names)]
    ]
    return zlib.crc32(source.encode()).to_bytes(4), [file for file in modules if file.is_file()]


@functools.cache
def _checksum(path: Path) -> int:
    """Return the checksum of a file and of all that it imports, however indirectly."""
    reached = [path]
    for file in reached:
        reached += [module for module in dict.fromkeys(_read(file)[1]) if module not in reached]
    return zlib.crc32(b"".join(_read(file)[0] for file in reached))


class _Folders:
    """Numba's folders, in its order. All are read, up to the first that can be written."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self._function, self._source = function, function.__code__.co_filename
        # It is taken on import, since the files may be replaced while the process runs.
        self._name = f"{name}.{_checksum(Path(self._source)):08x}"

    def _files(self) -> Iterator[tuple[Any, bool]]:
        kinds = [caching.UserProvidedCacheLocator] if numba.config.CACHE_DIR else []
        for kind in [*kinds, caching.InTreeCacheLocator, caching.UserWideCacheLocator]:
            folder = kind(self._function, self._source).get_cache_path()
            writable = kind.from_function(self._function, self._source) is not None
            yield caching.IndexDataCacheFile(folder, self._name, None), writable
            if writable:
                return

    def load(self, key: Any) -> Any:
        for file, _ in self._files():
            try:
                if (found := file.load(key)) is not None:
                    return found
            except OSError:  # It cannot be read either.
                continue
        return None

    def save(self, key: Any, data: Any) -> None:
        for file, writable in self._files():
            if writable:
                file.save(key, data)


class _AnyFolder(caching.InTreeCacheLocator):  # type: ignore[misc]
    def ensure_cache_path(self) -> None:
        """Leave the choice of a folder to `_Folders`."""


class _Results(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_AnyFolder,)


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's own cache misses changes to other files, and ignores a read-only folder."""

    _impl_class = _Results

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Folders(function, self._impl.filename_base)
