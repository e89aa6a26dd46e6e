import ast
import inspect
import re
from pathlib import Path

import pytest

import mglasso
from tests.workflow.projects import dead_links

ROOT = Path(__file__).parents[1]
ORDER = [
    *(
        "errors",
        "limits",
        "progress",
        "files",
        "quality",
        "dataset",
        "sources",
        "solver",
        "network",
        "estimation",
    ),
    *("inference", "simulation", "presentation", "pipeline", "cli"),
]


def imports_of(part):
    for file in [*ROOT.glob(f"mglasso/{part}.py"), *ROOT.glob(f"mglasso/{part}/**/*.py")]:
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{name.name}".split(".") for name in node.names)
            elif isinstance(node, ast.Import):
                yield from (name.name.split(".") for name in node.names)


@pytest.mark.parametrize("part", ORDER)
def test_imports_run_one_way(part):
    used = {path[1] for path in imports_of(part) if path[0] == "mglasso"}
    assert used <= {"__version__", *ORDER[: ORDER.index(part) + 1]}


def test_the_solver_knows_nothing_of_tables_or_files():
    assert not {"pandas", "sources", "dataset", "files"} & {
        name for path in imports_of("solver") for name in path[:2]
    }


def test_the_manual_has_no_dead_link():
    assert (
        dead_links([*ROOT.glob("*.md"), *ROOT.glob("config/*.md"), *ROOT.glob("docs/*.md")]) == []
    )


@pytest.mark.parametrize("page", ["README.md", "docs/method.md", "docs/simulations.md"])
def test_python_examples_run(page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)
    assert examples
    exec("\n".join(examples), {})


@pytest.mark.parametrize("name", sorted(set(mglasso.__all__) - {"InputError"}))
def test_every_public_name_is_in_the_reference_and_describes_its_parameters(name):
    assert f"`{name}`" in (ROOT / "docs/python.md").read_text(encoding="utf-8")
    assert re.search(r"^(Parameters|Attributes)\n---", inspect.getdoc(getattr(mglasso, name)), re.M)
