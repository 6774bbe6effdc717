"""Numba kernels, compiled on first use into a cache that many jobs can share."""

import functools
import hashlib
import os
import pickle
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba

# Division without a zero check, or loops would not vectorise.
inlined = numba.njit(forceinline=True, error_model="numpy")
_compile_lock = threading.Lock()


@functools.cache
def _get_host_features() -> frozenset[str]:
    return frozenset(name for name, present in llvmlite.binding.get_host_cpu_features().items() if present)


def get_cpu_features() -> frozenset[str]:
    """Return the CPU features that Numba compiles for: the host's, unless NUMBA_CPU_FEATURES overrides them."""
    if numba.config.CPU_FEATURES is None:  # Numba then passes the host's features, whatever NUMBA_CPU_NAME is.
        return _get_host_features()
    flags = numba.config.CPU_FEATURES.split(",")
    # LLVM applies the flags to the defaults of the CPU model, which are known here only for the host.
    features = set(_get_host_features() if numba.config.CPU_NAME is None else ())
    features |= {flag[1:] for flag in flags if flag.startswith("+")}
    features -= {flag[1:] for flag in flags if flag.startswith("-")}
    return frozenset(name for name in features if "-avx512f" not in flags or not name.startswith("avx512"))


def get_cache_directory() -> Path:
    """Return the kernel cache directory. It is outside the installation, which may be read-only.

    Numba numbers a function's variants in order of compilation, so concurrent jobs that compile different variants can
    swap them. One directory for each target CPU and one signature for each kernel leave one variant. Numba tracks only
    a kernel's own source file, so the inlined module is hashed too.
    """
    inlined_source = Path(__file__).with_name("elementary.py").read_bytes()
    host = llvmlite.binding.get_host_cpu_name(), sorted(_get_host_features())
    overrides = numba.config.CPU_NAME, numba.config.CPU_FEATURES
    variant = (numba.__version__, *host, inlined_source, *(overrides if overrides != (None, None) else ()))
    root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root, "pairbayes", hashlib.sha256(repr(variant).encode()).hexdigest()[:16])


def kernel[**Arguments, Result](signature: Any) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Return a decorator that compiles a function for `signature` on its first call. The kernel releases the GIL."""

    def decorate_function(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        load_kernel = functools.cache(lambda: _compile_kernel(function, signature))

        @functools.wraps(function)
        def call_kernel(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            with _compile_lock:
                compiled = load_kernel()
            return compiled(*args, **kwargs)

        return call_kernel

    return decorate_function


def _compile_kernel(function: Callable[..., Any], signature: Any) -> Callable[..., Any]:
    jit = functools.partial(numba.njit, signature, nogil=True, error_model="numpy")
    previous_directory, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(get_cache_directory())
    try:
        try:
            return jit(cache=True)(function)
        except EOFError, pickle.UnpicklingError:  # A crash can leave an empty or truncated cache file.
            _delete_cache_files(function)
            return jit(cache=True)(function)
    except RuntimeError, OSError, EOFError, pickle.UnpicklingError:  # The cache is read-only, full or still corrupt.
        return jit(cache=False)(function)
    finally:
        numba.config.CACHE_DIR = previous_directory


def _delete_cache_files(function: Callable[..., Any]) -> None:
    """Delete the index (.nbi) and data (.nbc) files of `function`."""
    directory = Path(numba.njit(cache=True)(function).stats.cache_path)
    for path in directory.glob(f"{Path(function.__code__.co_filename).stem}.*{function.__name__}-*.nb[ic]"):
        path.unlink(missing_ok=True)
