"""`python -m mglasso`. Run as a script, it imports this copy of mglasso and nothing else near it.

The workflow's jobs start so. Putting the package's parent on the path would lend a conda
environment all of Snakemake's packages, and so hide whatever the environment lacks.
"""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

if "mglasso" not in sys.modules:
    spec = spec_from_file_location("mglasso", Path(__file__).with_name("__init__.py"))
    assert spec and spec.loader
    sys.modules["mglasso"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["mglasso"])

if __name__ == "__main__":
    from mglasso.cli import main

    sys.exit(main())
