"""Checking the config against its schemas, with messages that say what would be right."""

import difflib
import re
from collections.abc import Callable
from datetime import date
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from mglasso.errors import InputError
from mglasso.estimation.settings import FitSettings, fit_schema
from mglasso.pipeline.project import ROOT, locate
from mglasso.sources.inputs import addresses, named_paths

if TYPE_CHECKING:
    from jsonschema import ValidationError

Entry = dict[str, Any]
_SOURCE_KINDS = ("geo", "table", "corpus")
_RESERVED_NAMES = ("all", "demo", "downloads", "simulations")
_MAY_BE_ADDRESSES = ("corpus", "groups", "keep", "exclude", "validate_groups")
_NEEDS = {"known_weight": "known_interactions", "validate_groups": "validate_in"}
_EXPONENT_NOTATION = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)[eE][-+]?[0-9]+")


def check_config(config: dict[str, Any]) -> dict[str, Any]:
    """Return the config with its defaults filled in, or raise InputError."""
    checked = _validate(config, _config_schema(), "config")
    for name, entry in checked["datasets"].items():
        place = f"config > datasets > {name}"
        if name in _RESERVED_NAMES or name.startswith("demo_"):
            raise InputError(f"In {place}: the workflow uses this name itself. Choose another.")
        _check_consistency(entry, place)
        others = sorted(set(checked["datasets"]) - {name})
        if entry.get("validate_in") not in (None, *others):
            raise InputError(
                f"In {place}: validate_in must name another data set of the config, and "
                f"{entry['validate_in']!r} is none. The others are: {', '.join(others) or 'none'}."
            )
    return _map_text(checked, lambda text: locate(text) if text.startswith("resources/") else text)


def check_entry(options: Entry) -> Entry:
    """The same for one entry that the command line made from its options."""
    entry = _validate(options, entry_schema(), "the options")
    _check_consistency(entry, "the options")
    return entry


def demo_config(expand: Callable[[str], str]) -> dict[str, Any]:
    """The demo's config, with `expand` applied to its paths."""
    return _map_text(_tidy(_read("config/demo.yaml"), _config_schema()), expand)


def default_study() -> dict[str, Any]:
    """What the target `simulations` runs if the config has no such key."""
    return _tidy({}, _config_schema()["properties"]["simulations"])


def entry_schema() -> dict[str, Any]:
    """The schema of a data set's entry."""
    return _config_schema()["properties"]["datasets"]["additionalProperties"]


def check_yaml(path: str | Path) -> None:
    """Refuse the mistakes that Snakemake would pass over, or report without their line."""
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


def _read(name: str) -> dict[str, Any]:
    return yaml.load((ROOT / name).read_bytes(), yaml.CSafeLoader)


@cache
def _config_schema() -> dict[str, Any]:
    """The config's schema, with the parts that have files of their own put in place."""
    schema = _read("workflow/schemas/config.schema.yaml")
    keys = schema["properties"]["datasets"]["additionalProperties"]["properties"]
    keys |= _read("workflow/schemas/source.schema.yaml")["properties"]
    keys["fit"] |= fit_schema()
    schema["properties"]["simulations"] = _read("workflow/schemas/simulations.schema.yaml")
    return schema


def _validate(given: dict[str, Any], schema: dict[str, Any], place: str) -> dict[str, Any]:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    from mglasso.sources.download import without_credentials

    tidy = _tidy(given, schema)
    if error := best_match(Draft202012Validator(schema).iter_errors(tidy)):
        place = " > ".join([place, *map(str, error.absolute_path)])
        raise InputError(f"In {place}: {without_credentials(_describe(error))}")
    return tidy


def _tidy(value: Any, schema: dict[str, Any]) -> Any:
    """Drop null keys, fill in defaults, and undo YAML's readings of 1e-7 and of dates."""
    types = schema.get("type", ())
    match value:
        case str() if "number" in types and "string" not in types:
            return float(value) if _EXPONENT_NOTATION.fullmatch(value) else value
        case date():
            return str(value)
        case list():
            return [_tidy(item, schema.get("items", {})) for item in value]
        case True if "object" in types and "boolean" in types:
            return _tidy({}, schema)
        case dict():
            known, other = schema.get("properties", {}), schema.get("additionalProperties") or {}
            given = {str(key): part for key, part in value.items() if part is not None}
            defaults = {k: s["default"] for k, s in known.items() if "default" in s}
            return {k: _tidy(part, known.get(k, other)) for k, part in (defaults | given).items()}
    return value


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_text(part, change) for key, part in value.items()}
    return change(value) if isinstance(value, str) else value


def _describe(error: "ValidationError") -> str:
    schema: Any = error.schema
    instance: Any = error.instance
    if error.validator != "additionalProperties":
        return f"{error.message}. {schema.get('description', '')}".strip()
    known = sorted(schema["properties"])
    key = next(key for key in instance if key not in known)
    guess = "".join(f" Did you mean {k!r}?" for k in difflib.get_close_matches(key, known, n=1))
    return f"there is no key {key!r}.{guess} The keys are: {', '.join(known)}."


def _refuse_address(text: str) -> str:
    if addresses(text):
        from mglasso.sources.download import without_credentials

        raise InputError(
            f"{without_credentials(text)} is an address, and only a corpus may be one. "
            "Download the file, and give its path."
        )
    return text


def _check_consistency(entry: Entry, place: str) -> None:
    """The conditions that a schema cannot put into words."""
    if sum(kind in entry for kind in _SOURCE_KINDS) != 1:
        raise InputError(f"In {place}: give exactly one of {', '.join(_SOURCE_KINDS)}.")
    if {"sizes", "fractions"} <= set(entry["subsampling"] or ()):
        raise InputError(f"In {place} > subsampling: give sizes or fractions; set the other null.")
    if "scan" in entry and ("gmt" in entry["scan"]) == ("kegg" in entry["scan"]):
        raise InputError(f"In {place} > scan: give exactly one of gmt and kegg.")
    if "scan" in entry and (clash := sorted({"corpus", "genes", "paper"} & set(entry))):
        raise InputError(f"In {place}: remove {clash[0]}. A scan takes its genes from its sets.")
    for key, needed in _NEEDS.items():
        if key in entry and needed not in entry:
            raise InputError(f"In {place}: {key} has no effect without {needed}.")
    try:
        _map_text({k: v for k, v in entry.items() if k not in _MAY_BE_ADDRESSES}, _refuse_address)
        named_paths(entry)
    except InputError as error:
        raise InputError(f"In {place}: {error}") from None
    try:
        FitSettings(**entry["fit"])
    except InputError as error:
        raise InputError(f"In {place} > fit: {error}") from None
