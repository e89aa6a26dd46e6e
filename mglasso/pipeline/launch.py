"""The script that every job runs. It imports this copy of mglasso and nothing else near it.

Putting the package's parent on the path would lend a conda environment all of the launcher's
packages, and so hide whatever the environment lacks.
"""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

if __name__ == "__main__":
    spec = spec_from_file_location("mglasso", Path(__file__).parents[1] / "__init__.py")
    assert spec and spec.loader
    sys.modules["mglasso"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["mglasso"])

    from mglasso.pipeline.job import run_job

    sys.exit(run_job(sys.stdin.read(), log=Path(sys.argv[1])))
