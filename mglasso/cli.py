"""The `mglasso` command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
import gc
import io
import logging
import math
import os
import re
import shlex
import signal
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from mglasso import __version__
from mglasso.errors import InputError

Parser = argparse.ArgumentParser
Options = argparse.Namespace

_FAILED = "mglasso: error in"
_FORESEEN = (InputError, OSError, MemoryError)
_NOT_OPTIONS = {"geo", "table", "corpus", "group_by", "paper", "validate_in", "validate_groups"}
_SWITCHES = {"counts", "log2"}  # their other values are for GEO series
_FILES = {"list", "only", "gmt", "sample_sheet", "known_interactions"}
_SPELLINGS = {"list": "genes", "validate_groups": "groups"}
_BATCHES_PER_CORE = 5


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status.

    Parameters
    ----------
    arguments : sequence of str, optional
        What follows `mglasso`. By default the process's own.
    """
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):  # `inspect` prints YAML, which is UTF-8
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    options = Options()
    try:
        options = _parser(arguments).parse_args(arguments)
        return options.run(options) or 0
    except BrokenPipeError:  # as under `| head`
        return 1
    except _FORESEEN as error:
        print(f"mglasso: error: {_explain(error)}", file=sys.stderr)
        if key := next((k for k in getattr(options, "keys", ()) if _names(error, k)), None):
            print(f"Here a key such as {key} is the option {_flag(key)}.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nmglasso: interrupted.", file=sys.stderr)
        return 130


def _explain(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return f"Out of memory. Analyse fewer variables, or give the job more memory. {error}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error)


def _names(error: BaseException, key: str) -> bool:
    return bool(
        re.search(rf"\bkeys? {key}\b|\b{key}: " + rf"|\b{key}\b" * ("_" in key), str(error))
    )


def _parser(arguments: Sequence[str]) -> Parser:
    parser = Parser(
        prog="mglasso",
        description="Find the network that several groups share, and how its edges differ.",
    )
    parser.add_argument("--version", action="version", version=f"mglasso {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(run: Callable[[Options], Any], **more: Any) -> Parser:
        name = run.__name__.strip("_")
        subparser = commands.add_parser(name, help=run.__doc__, description=run.__doc__, **more)
        subparser.set_defaults(run=run)
        return subparser

    for run in (_fit, _scan):
        analysis = command(run, usage="%(prog)s TABLE --group COLUMN --out DIR [options]")
        if run.__name__.strip("_") in arguments[:1]:  # a job's environment cannot read the schemas
            _add_analysis_options(analysis, scans=run is _scan)

    validate = command(_validate)
    validate.add_argument("first", type=Path, metavar="FIRST_DIR", help="the results to check")
    validate.add_argument("second", type=Path, metavar="SECOND_DIR", help="another cohort's")
    validate.add_argument(
        "--groups", nargs="+", type=_pair, metavar="FIRST=SECOND", help="where their names differ"
    )
    validate.add_argument("--out", type=Path, metavar="DIR", help="default: FIRST_DIR")
    validate.set_defaults(keys=["validate_groups"])

    inspect = command(_inspect)
    inspect.add_argument("source", metavar="FILE_OR_ACCESSION", help="such as GSE55457")
    _add_downloads(inspect)
    command(_init).add_argument("folder", type=Path, metavar="DIR")
    command(_compile)

    step = command(_step)
    step.add_argument("name", metavar="STEP")
    step.add_argument("inputs", nargs="*", type=Path, metavar="ARCHIVE")
    for name in ("--settings", "--out", "--log"):
        step.add_argument(name, type=Path, required=True)
    return parser


def _add_downloads(parser: Parser) -> None:
    parser.add_argument(
        "--downloads", type=Path, default="downloads", metavar="DIR", help="default: downloads"
    )


def _add_analysis_options(parser: Parser, scans: bool) -> None:
    """Besides a few of its own, an option for each key of the config that applies to a table."""
    from mglasso.pipeline.config import entry_schema

    parser.add_argument(
        "table", metavar="TABLE", help="a CSV, TSV, xlsx, Parquet, GCT or h5ad file"
    )
    parser.add_argument(
        "--group", "--group-by", required=True, metavar="COLUMN", help="each sample's group"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="for the results")
    parser.add_argument(
        "--test-differences",
        action=argparse.BooleanOptionalAction,
        default=scans,
        help="test whether the network, its variables, pairs and edges differ between the groups",
    )
    parser.add_argument(
        "--replications",
        type=int,
        metavar="B",
        help="subsamples of each size, or 0 (default: 100 at one half and 10 at the others)",
    )
    parser.add_argument("--seed", type=int, metavar="N", help="for all that is random (default: 0)")
    parser.add_argument("--cores", type=_count, metavar="N", help="default: all")
    _add_downloads(parser)

    schemas = entry_schema()["properties"]
    plain = {
        k: s for k, s in schemas.items() if "seed" not in s.get("properties", ()) and _applies(k)
    }
    choice = "scan" if scans else "genes"
    sections = {
        (choice, "the gene sets" if scans else "the variables"): schemas[choice]["properties"],
        (None, "the data and the outputs"): {k: s for k, s in plain.items() if k != "genes"},
        ("fit", "the fit"): schemas["fit"]["properties"],
    }
    keys = {}
    for (section, title), properties in sections.items():
        group = parser.add_argument_group(title)
        for key, schema in properties.items():
            if key != "seed":
                group.add_argument(_flag(key), dest=key, default=None, **_keywords(key, schema))
                keys[key] = section
    parser.set_defaults(keys=keys)


def _applies(key: str) -> bool:
    from mglasso.sources.inputs import source_kind

    try:
        return key not in _NOT_OPTIONS and bool(source_kind({"table": "", key: ""}))
    except InputError:
        return False


def _flag(key: str) -> str:
    return "--" + _SPELLINGS.get(key, key).replace("_", "-")


def _kinds(schema: dict[str, Any]) -> set[str]:
    """The JSON types that a schema admits."""
    kinds = schema.get("type", [])
    direct = {kinds} if isinstance(kinds, str) else set(kinds)
    return direct.union(*map(_kinds, schema.get("anyOf", []))) - {"null"}


def _keywords(key: str, schema: dict[str, Any]) -> dict[str, Any]:
    """How argparse takes a key's value."""
    kinds = _kinds(schema)
    keywords = {"help": schema.get("description", "").replace("%", "%%")}
    if kinds == {"boolean"} or key in _SWITCHES:
        return keywords | {"action": argparse.BooleanOptionalAction}
    if key in _FILES:
        return keywords | {"metavar": "FILE"}
    if "enum" in schema:
        return keywords | {"choices": [value for value in schema["enum"] if value is not None]}
    if kinds == {"object"}:
        return keywords | {"nargs": "+", "type": _pair, "action": _Pairs, "metavar": "FIELD=VALUE"}
    if "array" in kinds:
        keywords |= {"nargs": "+" if kinds & {"string", "object"} else "*"}
        kinds = _kinds(schema["items"])
    if "string" not in kinds:
        return keywords | {"type": _number, "metavar": "N"}
    switch = {"false": False} if "boolean" in kinds and "nargs" not in keywords else {}
    return keywords | {"type": lambda text: switch.get(text, text), "metavar": "NAME"}


class _Pairs(argparse.Action):
    def __call__(self, parser: Parser, options: Options, values: Any, flag: Any = None) -> None:
        fields = getattr(options, self.dest) or {}
        for field, value in values:
            fields.setdefault(field, []).append(value)
        setattr(options, self.dest, fields)


def _pair(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise argparse.ArgumentTypeError(f"{text!r} has no =")
    return name, value


def _number(text: str) -> Any:
    """What is no finite number stays text, for the schema to accept or explain."""
    try:
        number = float(text)
    except ValueError:
        return text
    return int(number) if number.is_integer() else number if math.isfinite(number) else text


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _entry(options: Options) -> dict[str, Any]:
    """The config entry that says the same as the options."""
    seed = {"seed": options.seed}
    entry = {
        "table": options.table,
        "group_by": options.group,
        **seed,
        "fit": dict(seed),
        "subsampling": options.replications != 0 and {"replications": options.replications, **seed},
        "differences": options.test_differences and seed,
        "figures": seed,
        **({"scan": dict(seed)} if options.run is _scan else {}),
    }
    for key, section in options.keys.items():
        if (value := getattr(options, key)) is not None:
            (entry.setdefault(section, {}) if section else entry)[key] = value
    return entry


def _fit(options: Options) -> None:
    """Analyse one table, through to its report."""
    from joblib import cpu_count  # which allows for a container's or a scheduler's limit

    from mglasso.pipeline.config import check_entry
    from mglasso.pipeline.jobs import run_plan
    from mglasso.pipeline.paths import ResultPaths
    from mglasso.pipeline.plan import Plan, replications_of

    entry, cores = check_entry(_entry(options)), options.cores or cpu_count()
    name = Path(options.table).absolute().stem
    size = math.ceil(replications_of(entry) / (_BATCHES_PER_CORE * cores))
    run_plan(Plan({name: entry}, {}, str(options.downloads), size), name, options.out, cores)
    print(f"Done. Open {ResultPaths(options.out).report} in a browser.")


def _scan(options: Options) -> None:
    """Test every gene set of a collection, rank them, and analyse the top ones."""
    _fit(options)


def _validate(options: Options) -> None:
    """Check the findings of one finished analysis in the data of another."""
    from mglasso.pipeline.jobs import validate_results

    logging.basicConfig(format="%(message)s", stream=sys.stdout)
    logging.getLogger("mglasso").setLevel(logging.INFO)
    out = options.out or options.first
    validate_results(options.first, options.second, out, dict(options.groups or ()))
    print(f"Done. The tables are {out / 'validation.tsv'} and those beside it.")


def _inspect(options: Options) -> None:
    """Show what a GEO series or a table can be grouped by, and a config entry for it."""
    from mglasso.sources.inspection import describe

    print(describe(options.source, options.downloads, os.environ.get("MGLASSO_MIRROR") or None))


def _init(options: Options) -> None:
    """Lay out a project in which snakemake runs."""
    from mglasso.pipeline.project import create

    create(options.folder)
    print(f"Add your data sets to {options.folder / 'config/config.yaml'}, or try the demo:")
    print(f"  cd {shlex.quote(str(options.folder))} && snakemake --cores all demo")


def _compile(options: Options) -> None:
    """Compile the solver now, which the first fit on a machine would otherwise do."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Numba would turn it into a traceback
    from mglasso.estimation.fitting import compile_tuning

    compile_tuning()


def _step(options: Options) -> int:
    """Run one job of the workflow. Its rules call this."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    from mglasso.pipeline import jobs, tracking

    jobs.collect_garbage_rarely()
    terminal, logger = logging.StreamHandler(), logging.getLogger("mglasso")
    terminal.setLevel(logging.WARNING)
    logging.basicConfig(format="%(message)s", handlers=[terminal])
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # a full disk fails the log too, and is reported below
    logger.setLevel(logging.INFO)
    started, job = time.perf_counter(), options.log.with_suffix("")
    try:
        logging.root.addHandler(logging.FileHandler(options.log, "w", encoding="utf-8"))
        logger.info(options.settings.read_text(encoding="utf-8"))
        request = tracking.load_request(options.settings) | {"step": options.name}
        jobs.run_job(request, options.out, options.inputs)
    except _FORESEEN as error:
        logger.error("%s %s:\n%s", _FAILED, job, _explain(error))
        return 1
    except Exception:
        logger.exception("%s %s:\nThis is a bug. Please report it.", _FAILED, job)
        return 1
    logger.info("Finished in %.2f s.", time.perf_counter() - started)
    gc.freeze()
    return 0


def failures(logs: Path, since: float) -> list[str]:
    """What the jobs that failed after a time said, to repeat at the end of a long run.

    Parameters
    ----------
    logs : Path
        The folder of the jobs' logs.
    since : float
        When the run began, as from `time.time`.
    """
    recent = [log for log in sorted(logs.rglob("*.log")) if log.stat().st_mtime >= since]
    parts = [log.read_text(encoding="utf-8", errors="replace").partition(_FAILED) for log in recent]
    return list(dict.fromkeys(marker + cause for _, marker, cause in parts if marker))
