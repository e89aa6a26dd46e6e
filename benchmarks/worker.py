"""Time calls of the public interface, in whichever copy of mglasso is first on the path.

Reads pickled calls from standard input, and prints the seconds that each takes.
"""

import os
import pickle
import sys
import timeit
from functools import partial
from pathlib import Path

import mglasso

CACHE = Path(os.environ["NUMBA_CACHE_DIR"])

for name, arguments, options in pickle.load(sys.stdin.buffer):
    called = getattr(mglasso, name)
    if isinstance(called, type):
        run = partial(called(**options).fit, *arguments)
    else:
        run = partial(called, *arguments, **options)
    compiled = sorted(CACHE.rglob("*.nbc"))
    first = timeit.timeit(run, number=1)
    if compiled != sorted(CACHE.rglob("*.nbc")):  # that call compiled a kernel
        first = timeit.timeit(run, number=1)
    print(min([first, *timeit.repeat(run, number=1, repeat=min(50, int(0.15 / first)))]))
