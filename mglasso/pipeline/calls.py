"""How a rule calls a step: its files and settings travel as JSON on the job's standard input."""

import json
import shlex
import sys
from typing import Any

from mglasso import __version__
from mglasso.pipeline.project import PACKAGE


def step_params(step: str, /, *, in_conda: bool, **settings: Any) -> dict[str, Any]:
    """The `params` of a rule that calls `step`, a "module.function" of mglasso.pipeline.

    The function gets the rule's named inputs and outputs as paths, and `settings` as they are.
    Files with no name only order the jobs, and a name with no file is left out. A setting may be
    a function of the wildcards. A change to one, or to mglasso's version, reruns the rule.
    """

    def resolve(wildcards: Any) -> dict[str, Any]:
        return {key: v(wildcards) if callable(v) else v for key, v in settings.items()}

    def call(wildcards: Any, input: Any, output: Any) -> str:
        files = {name: file for name, file in [*input.items(), *output.items()] if file}
        return json.dumps({"step": step, "files": files, "settings": resolve(wildcards)})

    # Snakemake does not track a param that takes `input`, so a moved install reruns nothing.
    def launch(wildcards: Any, input: Any) -> str:
        python = ["python", "-I"] if in_conda else [sys.executable, "-P"]
        return shlex.join([*python, str(PACKAGE / "pipeline/launch.py")])

    return {"version": __version__, "settings": resolve, "launch": launch, "call": call}
