"""Machine code on disk: where it is kept, and when it is stale."""

import ast
import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching
from numba.core.runtime import rtsys

_PACKAGE = Path(__file__).parent
_SUMS = "numba.np.arraymath"
# To parse whole modules would slow every start, so only the package's own imports are parsed.
_OWN_IMPORT = re.compile(
    rf"^[ ]*((?:from|import) (?:\.|{_PACKAGE.name}\b)[^(#\n]*(?:\((?:[^)#]|#.*\n)*\))?)", re.M
)


def _module_file(path: Path) -> Path | None:
    """The source of the module or package that has this path, less its suffix."""
    return next((it for it in (path / "__init__.py", Path(f"{path}.py")) if it.is_file()), None)


def _imported_files(source: str, file: Path) -> Iterator[Path | None]:
    for statement in _OWN_IMPORT.findall(source):
        try:
            node = ast.parse(statement).body[0]
        except SyntaxError:  # A line of prose began as an import does.
            continue
        if isinstance(node, ast.ImportFrom):
            start = file.parents[node.level - 1] if node.level else _PACKAGE.parent
            module = start.joinpath(*(node.module or "").split("."))
            yield from (_module_file(module / it.name) or _module_file(module) for it in node.names)
        elif isinstance(node, ast.Import):
            paths = (_PACKAGE.parent.joinpath(*it.name.split(".")) for it in node.names)
            yield from map(_module_file, paths)


@cache
def _scan(file: Path) -> tuple[bytes, frozenset[Path]]:
    """A hash of a module's source, and the files of this package that the module imports."""
    source = file.read_bytes()
    imported = _imported_files(source.decode(errors="replace"), file)
    return hashlib.sha256(source).digest(), frozenset(filter(None, imported))


@cache
def _source_stamp(file: Path) -> list[bytes]:
    """Hashes of a module and of all that it imports from this package, directly or not.

    A kernel can inline functions and constants from any of those. Modification times would not do,
    because image layers and installers change them.
    """
    files: set[Path] = set()
    pending = {file}
    while pending:
        files |= pending
        pending = {imported for it in pending for imported in _scan(it)[1]} - files
    return sorted(_scan(it)[0] for it in files)


class _NowhereWritable(caching.InTreeCacheLocator):  # type: ignore[misc]
    """The last resort, without which numba would refuse to have a cache at all."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Any:
        return cls(function, file)


class _Format(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*caching.CacheImpl._locator_classes, _NowhereWritable)

    def reduce(self, compiled: Any) -> tuple[Any, ...]:
        """Leave out the references to numba's module of sums, which machine code does not use.

        To load one would import scipy's linear algebra, which takes 25 MB and 0.3 s.
        """
        *code, environments = super().reduce(compiled)
        needed = (it for it in environments if it.consts or it.globals["__name__"] != _SUMS)
        return *code, tuple(needed)


def _read_only_folders(function: Callable[..., Any]) -> list[str]:
    """The folders in which somebody with more rights may have left this function's code."""
    locators = [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
    if numba.config.CACHE_DIR:
        locators.append(caching.UserProvidedCacheLocator)
    folders = (it(function, function.__code__.co_filename).get_cache_path() for it in locators)
    return [it for it in folders if os.access(it, os.R_OK) and not os.access(it, os.W_OK)]


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """numba's cache, which here also reads read-only folders and follows a module's imports."""

    _impl_class = _Format

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _source_stamp(Path(function.__code__.co_filename))

    @property
    def is_writable(self) -> bool:
        return not isinstance(self._impl.locator, _NowhereWritable)

    def has_code(self) -> bool:
        return any(self._indexes_with_code())

    def _indexes_with_code(self) -> Iterator[Any]:
        name, stamp = self._impl.filename_base, self._cache_file._source_stamp
        for folder in self.cache_path, *_read_only_folders(self._py_func):
            index = caching.IndexDataCacheFile(folder, name, stamp)
            with suppress(OSError):
                if index._load_index():
                    yield index

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load machine code without setting up the compiler, which takes a third of a start-up."""
        rtsys.initialize(context)
        key = self._index_key(signature, context.codegen())
        for index in self._indexes_with_code():
            if (code := index.load(key)) is not None:
                return self._impl.rebuild(context, code)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """A kernel that cannot be saved, as on a full disk, still runs."""
        with suppress(OSError):
            super().save_overload(signature, compiled)
