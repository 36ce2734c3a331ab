"""The decorators that compile kernels with Numba, into our cache."""

import hashlib
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding as llvm
from numba.core.caching import CompileResultCacheImpl, FunctionCache, UserWideCacheLocator
from numba.core.cgutils import unpack_tuple
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.serialize import dumps
from numba.extending import intrinsic

from cosmogen_esr.cache import PACKAGE, cache_path, read_checked, write_checked

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORT = re.compile(r"^from cosmogen_esr\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _digest(source: Path) -> str:
    """Hash a module with all that it imports of ours: Numba only watches the caller's file."""
    text = source.read_text(encoding="utf-8")
    parts = [text]
    for module, names in _IMPORT.findall(text):
        stem = PACKAGE.joinpath(*module.split("."))
        stems = [stem / name for name in re.findall(r"\w+", names)] if stem.is_dir() else [stem]
        parts += [_digest(imported.with_suffix(".py")) for imported in stems]
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:16]


class _Locator(UserWideCacheLocator):  # type: ignore[misc]
    """Keeps kernels in our cache, by their sources and not by where those are installed."""

    def __init__(self, function: Callable[..., Any], source: str) -> None:
        super().__init__(function, source)
        self._source = Path(source)

    def ensure_cache_path(self) -> None:
        """Numba would refuse a cache that it cannot write to."""

    def get_cache_path(self) -> str:
        return str(cache_path("kernels", f"{self._source.stem}-{self.get_source_stamp()}"))

    def get_source_stamp(self) -> str:
        return _digest(self._source)


class _Storage(CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Files:
    """A checked file for each signature and processor.

    Numba has no checksums, and its index can point to the wrong code if two ranks save at once.
    """

    def __init__(self, stem: Path) -> None:
        self._stem = stem

    def _path(self, key: Any) -> Path:
        text = repr((numba.__version__, key))
        return Path(f"{self._stem}.{hashlib.sha256(text.encode()).hexdigest()[:16]}")

    def load(self, key: Any) -> Any:
        content = read_checked(self._path(key))
        saved_key, code = pickle.loads(content) if content else (None, None)
        return code if saved_key == key else None

    def save(self, key: Any, code: Any) -> None:
        with suppress(OSError):  # a full or read-only cache only costs compiling again
            write_checked(self._path(key), dumps((key, code)))


class _Cache(FunctionCache):  # type: ignore[misc]
    _impl_class = _Storage

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Files(Path(self.cache_path, self._impl.filename_base))

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Skip Numba's imports of all that only compiling, or allocating, needs."""
        return self._load_overload(signature, context)


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever linked into a caller's, which optimises it and makes machine code.

    Numba would do both again at every level of callers, which takes most of its time.
    """

    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # Numba still writes to the function's environment, so the engine gets that alone.
        names = (x.name for x in self._final_module.global_variables if "NumbaEnv" in x.name)
        stub = "".join(f'@"{name}" = common global i8* null\n' for name in names)
        linkable, self._final_module = self._final_module, llvm.parse_assembly(stub)
        super()._finalize_final_module()
        self._final_module = linkable


class _LinkOnlyCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)


_INNER = {"no_cpython_wrapper": True, "pipeline_class": _LinkOnlyCompiler}


def _compile(function: Function, **options: object) -> Any:
    # No fastmath: with it, results depend on whether a kernel was compiled or loaded.
    shared = {"nogil": True, "fastmath": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    return numba.njit(_nrt=False, **shared, **options)(function)


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, and so needs no reference counting."""
    compiled = _compile(function)
    compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inner_kernel(function: Function) -> Function:
    """Compile a `kernel` that only other kernels may call, which is much quicker."""
    return cast(Function, _compile(function, **_INNER))


def inline_kernel(function: Function) -> Function:
    """Compile an `inner_kernel` that is always inlined into its callers' loops."""
    return cast(Function, _compile(function, forceinline=True, **_INNER))


def template_kernel(function: Function) -> Function:
    """Paste a function into its callers, and never compile it alone.

    It can then take kernels as arguments and still be cached. It also saves compile time in a thin
    wrapper of a large kernel, since Numba optimises a callee again at every level of callers.
    """
    return cast(Function, _compile(function, inline="always"))


def address_of(compiled: Any, *arguments: Any) -> int:
    """Return where a `kernel` for such arguments is in this process, for `call_at`."""
    found = compiled.get_compile_result(numba.int64(*map(numba.typeof, arguments)))
    return int(found.library.get_pointer_to_function(found.fndesc.llvm_func_name))


@intrinsic  # type: ignore[untyped-decorator]
def call_at(_context: Any, address: Any, arguments: Any) -> Any:
    """Call a `kernel` that returns an integer, with just the types that `address_of` was given.

    A plain call would compile a large kernel again into each of its callers.
    """

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        kinds, convention = tuple(arguments), context.call_conv
        kind = convention.get_function_type(numba.int64, kinds).as_pointer()
        callee, given = builder.inttoptr(values[0], kind), unpack_tuple(builder, values[1])
        status, result = convention.call_function(builder, callee, numba.int64, kinds, given)
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return result

    return numba.int64(address, arguments), generate
