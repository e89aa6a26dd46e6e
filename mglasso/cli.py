"""The `mglasso` command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
import logging
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mglasso import __version__

_DATA_OPTIONS: dict[str, dict[str, Any]] = {
    "groups": {"nargs": "+", "metavar": "NAME", "help": "the groups to compare (default: all)"},
    "sample_sheet": {"metavar": "FILE", "help": "a row per sample, if TABLE has features in rows"},
    "id_column": {"metavar": "COLUMN", "help": "the column that names the rows"},
    "ignore": {"nargs": "+", "metavar": "COLUMN", "help": "columns that are not variables"},
    "subject": {"metavar": "COLUMN", "help": "the column that pairs samples, such as a patient"},
    "covariates": {"nargs": "+", "metavar": "COLUMN", "help": "effects to regress out"},
    "worksheet": {"metavar": "NAME", "help": "the sheet of an xlsx workbook"},
    "decimal": {"metavar": "MARK", "help": "the decimal mark, where 1,234 could be read two ways"},
    "counts": {"action": "store_true", "help": "the values are raw RNA-seq counts"},
    "log2": {"action": "store_true", "help": "take log2 of the values"},
    "normal_scores": {"action": "store_true", "help": "replace skewed values by normal scores"},
}
_FIT_OPTIONS: dict[str, dict[str, Any]] = {
    "tuning": {"choices": ["refit_ebic", "ebic", "cv"], "help": "how to choose the penalty"},
    "penalty": {"choices": ["multiplicative", "group"], "help": "default: multiplicative"},
    "weights": {"choices": ["size", "equal"], "help": "of the groups (default: size)"},
    "lam": {"type": float, "help": "fix lambda instead of tuning"},
    "mu": {"type": float, "help": "fix mu"},
    "c1": {"type": float, "help": "fix lambda by the paper's constant C1"},
    "c2": {"type": float, "help": "fix mu by the paper's constant C2"},
}


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    from mglasso.pipeline.job import FORESEEN, explain

    try:
        options.run(options)
    except BrokenPipeError:  # as under `| head`
        return 1
    except FORESEEN as error:
        print(f"mglasso: error: {explain(error)}", file=sys.stderr)
        if options.run is _fit and any(key in str(error) for key in _DATA_OPTIONS):
            print("Here a key such as sample_sheet is the option --sample-sheet.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("mglasso: interrupted.", file=sys.stderr)
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mglasso",
        description="Find the network that several groups share, and how its edges differ.",
    )
    parser.add_argument("--version", action="version", version=f"mglasso {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, run: Any) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        subparser.set_defaults(run=run)
        return subparser

    _add_fit_arguments(command("fit", _fit))
    inspect = command("inspect", _inspect)
    inspect.add_argument("source", metavar="FILE_OR_ACCESSION", help="such as GSE55457")
    inspect.add_argument(
        "--downloads", type=Path, default="downloads", metavar="DIR", help="default: downloads"
    )
    command("init", _init).add_argument("folder", type=Path, metavar="DIR")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _add_fit_arguments(fit: argparse.ArgumentParser) -> None:
    fit.add_argument("table", metavar="TABLE", help="a CSV, TSV, xlsx or Parquet file")
    fit.add_argument(
        "--group", "--group-by", required=True, metavar="COLUMN", help="each sample's group"
    )
    fit.add_argument("--out", required=True, type=Path, metavar="DIR", help="for the results")
    fit.add_argument("--test-differences", action="store_true", help="add p-values and q-values")
    fit.add_argument(
        "--replications", type=int, metavar="B", help="subsamples a size (default: 100; 0 for none)"
    )
    fit.add_argument("--cores", type=_count, metavar="N", help="default: all")
    data = fit.add_argument_group("the data")
    data.add_argument("--genes", metavar="FILE", help="analyse only the variables that it lists")
    data.add_argument("--most-variable", type=int, metavar="K", help="keep the K that vary most")
    for group, table in ((data, _DATA_OPTIONS), (fit.add_argument_group("the fit"), _FIT_OPTIONS)):
        for key, keywords in table.items():
            group.add_argument(f"--{key.replace('_', '-')}", default=None, **keywords)


def _fit(options: argparse.Namespace) -> None:
    """Analyse one table, through to its report."""
    from mglasso.pipeline import config, loading
    from mglasso.pipeline.delivery import delivery
    from mglasso.pipeline.paths import ResultPaths

    logging.basicConfig(format="  %(message)s")
    logging.getLogger("mglasso").setLevel(logging.INFO)
    entry = config.check_entry(_entry(options))
    with delivery(options.out) as folder:
        paths = ResultPaths(folder)
        print(f"Reading {options.table}", file=sys.stderr)
        loading.load(dataset=paths.dataset, source=config.source_of(entry), downloads=str(folder))
        # Only now the heavy imports, so that a mistake in the table is reported at once.
        from mglasso.pipeline.analysis import analyse

        analyse(entry, paths, options.cores)
    print(f"Done. Open {ResultPaths(options.out).report} in a browser.")


def _entry(options: argparse.Namespace) -> dict[str, Any]:
    """The config entry that says the same as the options."""
    given = vars(options)
    genes = {"list": options.genes, "most_variable": options.most_variable}
    return {
        "table": options.table,
        "group_by": options.group,
        **{key: given[key] for key in _DATA_OPTIONS},
        "genes": genes if any(value is not None for value in genes.values()) else None,
        "fit": {key: given[key] for key in _FIT_OPTIONS},
        "subsampling": options.replications != 0 and {"replications": options.replications},
        "differences": options.test_differences,
    }


def _inspect(options: argparse.Namespace) -> None:
    """Show what a GEO series or a table can be grouped by, and a config entry for it."""
    from mglasso.sources.inspection import describe

    print(describe(options.source, options.downloads, os.environ.get("MGLASSO_MIRROR") or None))


def _init(options: argparse.Namespace) -> None:
    """Lay out a project in which snakemake runs."""
    from mglasso.pipeline.project import create

    create(options.folder)
    print(f"Add your data sets to {options.folder / 'config/config.yaml'}, or try the demo:")
    print(f"  cd {shlex.quote(str(options.folder))} && snakemake --cores all demo")
