"""The decorators that compile kernels with Numba, into our cache."""

import hashlib
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba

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


def _compile(function: Function, **options: object) -> Function:
    users_cache = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _layer_cache(function.__module__.split(".")[1])
    try:
        # No fastmath: with it, results depend on whether a kernel was compiled or loaded.
        decorator = numba.njit(
            cache=True,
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
    """Compile a `kernel` that only other kernels may call, which takes half the time."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def inline_kernel(function: Function) -> Function:
    """Compile an `inner_kernel` that is always inlined into its callers' loops."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)


def template_kernel(function: Function) -> Function:
    """Paste a function into its callers, and never compile it alone.

    It can then take kernels as arguments and still be cached. It also saves compile time in a thin
    wrapper of a large kernel, since Numba optimises a callee again at every level of callers.
    """
    return _compile(function, _nrt=False, inline="always")
