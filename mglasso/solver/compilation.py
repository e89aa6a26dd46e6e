"""How the kernels are compiled and cached on disk."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets loops use vector instructions. NaN keeps its meaning.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def _fingerprint() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    processor = binding.get_host_cpu_name().encode()
    compiled = (source for source in sources if b"solver.compilation import" in source)
    return hashlib.sha256(b"".join([processor, *compiled])).hexdigest()[:12]


_FINGERPRINT = _fingerprint()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    # Numba names its cache files after the function. With the fingerprint in the name, unlike
    # processors never write the same file, and a change to a callee in another file is noticed.
    function.__qualname__ += f"_{_FINGERPRINT}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    # With no writable folder, each process compiles for itself. NUMBA_DISABLE_JIT has no cache.
    with suppress(RuntimeError, AttributeError):
        compiled.enable_caching()
    return compiled


def inner(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates nothing."""
    # Counting references to array views would cost more than the arithmetic in the inner loops.
    options: dict[str, Any] = _OPTIONS | {"_nrt": False, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(forceinline=True, **options)(function))
