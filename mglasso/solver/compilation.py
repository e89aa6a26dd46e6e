"""How the kernels are compiled and cached on disk.

A kernel returns only numbers, since returning an array turns Ctrl-C into a SystemError. It also
allocates nothing: counting references would slow its loops and its compilation.
"""

import gc
import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding
from numba.core import event
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's int() leaves an unsigned index unsigned, and its callees would be compiled for both.
signed: Callable[[Any], int] = cast(Any, np.int64)

# Sums may be reordered, which lets loops use vector instructions. NaN keeps its meaning.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "no_rewrites": True,  # they serve array expressions, which kernels do not use
    "_nrt": False,
}
_INNER: Any = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}


def _fingerprint() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    processor = binding.get_host_cpu_name().encode()
    compiled = (source for source in sources if b"solver.compilation import" in source)
    return hashlib.sha256(b"".join([processor, *compiled])).hexdigest()[:12]


_FINGERPRINT = _fingerprint()


def _is_kernel(compiling: event.Event) -> bool:
    return compiling.data["dispatcher"].__qualname__.endswith(_FINGERPRINT)


class _Compiling(event.Listener):
    """Numba tells of each function that it compiles, but not of a kernel that it finds on disk."""

    announced = False
    collected: bool

    def on_start(self, started: event.Event) -> None:
        if not _is_kernel(started):
            return
        if not self.announced:
            logging.getLogger("mglasso").warning(
                "Compiling the solver for this machine. That takes some seconds, and is done once."
            )
        # The compiler makes millions of objects, and searching them for cycles is slow.
        self.announced, self.collected = True, gc.isenabled()
        gc.disable()

    def on_end(self, ended: event.Event) -> None:
        if _is_kernel(ended) and self.collected:
            gc.enable()


event.register("numba:compile", _Compiling())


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
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(**_INNER)(function))


def inlined(function: Function) -> Function:
    """The same for one that mostly calls others, which would else be optimised once more for it."""
    return cast(Function, numba.njit(inline="always", **_INNER)(function))


def method(function: Function) -> Function:
    """In a kernel, compile `function(x, ...)` as the method of that name of the named tuple x."""

    def implementation(owner: Any, *_: Any) -> Any:
        return getattr(owner.instance_class, function.__name__)

    overload(function, jit_options=_INNER, strict=False)(implementation)
    return function
