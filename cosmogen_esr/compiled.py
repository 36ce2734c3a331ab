"""The decorators that compile kernels with Numba, into our cache."""

import hashlib
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from cosmogen_esr.cache import PACKAGE, cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_LAYERS = ("expressions", "cosmology", "likelihoods", "engines")


@cache
def _layer_cache(layer: str) -> str:
    """Key the cache by every source that a layer can call: Numba only watches the caller's."""
    digest = hashlib.sha256((PACKAGE / "compiled.py").read_bytes())
    for name in _LAYERS[: _LAYERS.index(layer) + 1]:
        for source in sorted((PACKAGE / name).rglob("*.py")):
            digest.update(source.read_bytes())
    return str(cache_folder("kernels", f"{layer}-{digest.hexdigest()[:16]}"))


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


_INNER = {"no_cpython_wrapper": True, "pipeline_class": _LinkOnlyCompiler, "cache": False}


def _compile(function: Function, cache: object = True, **options: object) -> Function:
    users_cache = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _layer_cache(function.__module__.split(".")[1])
    try:
        # No fastmath: with it, results depend on whether a kernel was compiled or loaded.
        decorator = numba.njit(
            cache=cache,
            nogil=True,
            fastmath=False,
            error_model="numpy",
            no_cfunc_wrapper=True,
            **options,
        )
        return cast(Function, decorator(function))
    finally:
        numba.config.CACHE_DIR = users_cache


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, and so needs no reference counting."""
    return _compile(function, _nrt=False)


def inner_kernel(function: Function) -> Function:
    """Compile a `kernel` that only other kernels may call, which is much quicker."""
    return _compile(function, _nrt=False, **_INNER)


def inline_kernel(function: Function) -> Function:
    """Compile an `inner_kernel` that is always inlined into its callers' loops."""
    return _compile(function, _nrt=False, forceinline=True, **_INNER)


def template_kernel(function: Function) -> Function:
    """Paste a function into its callers, and never compile it alone.

    It can then take kernels as arguments and still be cached. It also saves compile time in a thin
    wrapper of a large kernel, since Numba optimises a callee again at every level of callers.
    """
    return _compile(function, _nrt=False, inline="always")
