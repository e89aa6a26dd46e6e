import subprocess
import sys

REPORT = """
import sys
from numba.core.dispatcher import Dispatcher
from mglasso.solver.problem import compile_kernels

compile_kernels()
for name, module in list(sys.modules.items()):
    for kernel in vars(module).values() if name.startswith("mglasso.solver") else ():
        if isinstance(kernel, Dispatcher) and kernel.targetoptions.get("nogil"):
            print(len(kernel.signatures), len(kernel.stats.cache_misses), kernel.__name__)
"""


def kernels():
    done = subprocess.run(
        [sys.executable, "-c", REPORT], capture_output=True, text=True, check=True
    )
    return {name: counts for *counts, name in map(str.split, done.stdout.splitlines())}


def test_one_call_caches_every_kernel_for_later_processes():
    kernels()
    later = kernels()
    assert len(later) > 10
    assert later == {name: ["1", "0"] for name in later}
