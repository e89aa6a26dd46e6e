"""The mistakes in a config file that Snakemake would pass over, or report without their line."""

from pathlib import Path

import yaml

from mglasso.errors import InputError


def check_yaml(path: str | Path) -> None:
    try:
        with Path(path).open("rb") as file:
            root = yaml.compose(file, yaml.CSafeLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    _refuse_repeated_keys(root, path, set())


def _refuse_repeated_keys(node: yaml.Node | None, path: str | Path, visited: set[int]) -> None:
    """YAML would keep the last of them and drop the others."""
    if not isinstance(node, yaml.MappingNode) or id(node) in visited:
        return
    visited.add(id(node))
    lines: dict[str, int] = {}
    for key, value in node.value:
        name, line = str(key.value), key.start_mark.line + 1
        if name in lines:
            raise InputError(
                f"{path} has the key {name!r} twice, on lines {lines[name]} and {line}. "
                "Keep one, with everything that belongs to it underneath."
            )
        lines[name] = line
        _refuse_repeated_keys(value, path, visited)
