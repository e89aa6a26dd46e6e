import os
import subprocess
import sys

import pytest

REPORT = """
import sys
from numba.core.dispatcher import Dispatcher
from mglasso.solver.problem import compile_kernels

compile_kernels()
for name, module in list(sys.modules.items()):
    for kernel in vars(module).values() if name.startswith("mglasso.solver") else ():
        if isinstance(kernel, Dispatcher) and kernel.targetoptions.get("nogil"):
            numbers = all("array" not in str(s.return_type) for s in kernel.nopython_signatures)
            misses = len(kernel.stats.cache_misses)
            print(len(kernel.signatures) > 0, misses, numbers, kernel.__name__)
"""
NOTICE = "Compiling the solver"


def run(*arguments, **variables):
    command, environment = [sys.executable, *arguments], os.environ | variables
    return subprocess.run(command, capture_output=True, text=True, check=True, env=environment)


def test_one_call_caches_every_kernel_and_none_returns_an_array():
    """Numba runs Python code to return an array, and so turns Ctrl-C into a SystemError."""
    run("-c", REPORT)
    later = run("-c", REPORT)
    kernels = {name: facts for *facts, name in map(str.split, later.stdout.splitlines())}
    assert len(kernels) > 10
    assert kernels == {name: ["True", "0", "True"] for name in kernels}
    assert NOTICE not in later.stderr


def test_only_a_process_that_compiles_says_so(tmp_path):
    check = "from mglasso.solver.problem import Problem; Problem([[[1.0]]])"
    first, second = (run("-c", check, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.stderr.count(NOTICE) == 1
    assert first.stdout == second.stdout == second.stderr == ""


@pytest.mark.parametrize("switch", ["enable", "disable"])
def test_compiling_leaves_garbage_collection_as_it_was(switch, tmp_path):
    check = f"from mglasso.solver.problem import Problem; gc.{switch}(); Problem([[[1.0]]])"
    done = run("-c", f"import gc; {check}; print(gc.isenabled())", NUMBA_CACHE_DIR=str(tmp_path))
    assert NOTICE in done.stderr
    assert done.stdout.strip() == str(switch == "enable")
