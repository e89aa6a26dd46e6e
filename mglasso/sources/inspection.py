"""What a series, table or corpus has to group by, with a config entry to paste."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from mglasso.dataset import MIN_GROUP_SIZE
from mglasso.errors import listing
from mglasso.sources.corpus import LABEL, is_header, read_corpus
from mglasso.sources.fetching import Store, find_series
from mglasso.sources.formats import Source, anndata, gct, maxquant
from mglasso.sources.geo import SeveralPlatforms, geo_format
from mglasso.sources.inputs import accession, local_path
from mglasso.sources.measurements import Journal
from mglasso.sources.names import commonest_spellings, is_unlabelled
from mglasso.sources.reading import edges
from mglasso.sources.samples import Samples
from mglasso.sources.table_files import is_binary_table

_MOST_VALUES = 12
_SPACES_IN_TEXT = 4
_FREE_TEXT_FIELDS = ("source_name", "title", "description")
_NUISANCE = re.compile(r"sex|gender|age|batch|individual|patient|donor|replicate", re.IGNORECASE)


def describe(source: str, downloads: Path, mirror: str | None = None) -> str:
    """Describe a GEO accession or a local file. An accession's record is fetched if need be.

    Parameters
    ----------
    source : str
        The accession or path.
    downloads : Path
        The folder that keeps fetched files.
    mirror : str, optional
        A folder or base address to use in place of GEO.
    """
    path = local_path(source)
    if path and (path.is_dir() or not geo_format(path)):
        text = _describe_corpus(path) if _is_corpus(path) else _describe_table(path)
    else:
        store = Store(Path(downloads), str(mirror) if mirror else None)
        try:
            text = _describe_series(str(source), None, store)
        except SeveralPlatforms as several:
            parts = (_describe_series(str(source), name, store) for name in several.platforms)
            text = "\n\n".join(parts)
    # A file's text must not drive the terminal.
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def _describe_series(source: str, platform: str | None, store: Store) -> str:
    series = find_series(source, platform, store)
    samples = series.samples
    lines = [f"{series.name}: {series.title}", f"{len(samples.names)} samples on {series.platform}"]
    if not series.has_values:
        lines.append("The record has no values, as is usual for RNA-seq. NCBI's counts are used.")
    fields = [*series.characteristics, *(f for f in _FREE_TEXT_FIELDS if f in samples.fields)]
    entry = {"geo": accession(source) or source} | ({"platform": platform} if platform else {})
    return _report(lines, samples, fields, entry, {"genes": {"most_variable": 50}})


def _is_corpus(path: Path) -> bool:
    """A folder, or lines that are each a label, one tab and running text."""
    if path.is_dir():
        return True
    if is_binary_table(path) or edges(path)[0].startswith(anndata.HDF5_START):
        return False
    lines = [line for line in edges(path)[0].splitlines() if b"\t" in line]
    if lines and is_header(lines[0].decode(errors="replace")):
        return False
    words = sum(line.partition(b"\t")[2].count(b" ") for line in lines)
    return all(line.count(b"\t") == 1 for line in lines) and words > _SPACES_IN_TEXT * len(lines)


def _describe_corpus(path: Path) -> str:
    samples, texts = read_corpus(path, {})
    lines = [f"{path.name}: {len(texts):,} documents"]
    return _report(lines, samples, [LABEL], {"corpus": str(path)}, {"terms": 50})


def _describe_table(path: Path) -> str:
    source = Source(path, {}, Journal())
    if kind := next((k for k in (anndata, gct, maxquant) if k.recognises(source)), None):
        assay = kind.read(source)
        samples, variables = assay.samples, assay.data.variables
        lines = [
            f"{path.name}: {len(samples.names):,} samples ({listing(samples.names, 3)})",
            f"{len(variables):,} variables: {listing(variables, 8)}",
        ]
        return _report(lines, samples, list(samples.fields), {"table": str(path)}, {})
    table = source.table
    columns = range(len(table.header))
    values, is_text = table.numbers(columns, "," if table.delimiter == ";" else ".")
    is_label = [is_text[c].mean() > 0.5 or len(set(values[c].tolist())) <= 5 for c in columns]
    samples = Samples(path.name, [f"row {number}" for number in table.row_numbers])
    samples.add_columns(table, [c for c in columns if is_label[c]])
    numeric = [table.label(c) for c in columns if not is_label[c]]
    lines = [f"{path.name}: {len(samples.names):,} rows"]
    texts = map(table.text, columns if len(numeric) < 2 else [])
    spaces = ["".join(cells).count(" ") / len(table) for cells in texts]
    if max(spaces, default=0) > _SPACES_IN_TEXT:
        head = {"corpus": str(path), "text_column": table.header[spaces.index(max(spaces))]}
    else:
        head = {"table": str(path)}
        lines += [
            f"{len(numeric):,} columns of numbers: {listing(numeric, 8)}",
            "If the samples are the columns, describe them in a sample_sheet.",
        ]
    return _report(lines, samples, list(samples.fields), head, {})


def _counts(samples: Samples, field: str) -> Counter[str]:
    values = [value for several in samples.fields[field].values() for value in set(several)]
    spelling = commonest_spellings(values)
    return Counter(spelling[value] for value in values)


def _report(
    lines: list[str], samples: Samples, fields: list[str], head: dict, tail: dict[str, Any]
) -> str:
    counts = {field: _counts(samples, field) for field in fields}
    for field, values in counts.items():
        kinds = "1 value" if len(values) == 1 else f"{len(values):,} values"
        lines += ["", f"{field} ({len(samples.fields[field]):,} samples, {kinds})"]
        shown = values.most_common(_MOST_VALUES if len(values) <= _MOST_VALUES else 5)
        lines += [f"  {count:6,}  {value[:100]}" for value, count in shown]
        if len(shown) < len(values):
            lines.append(f"          and {len(values) - len(shown):,} more")
    grouping = _suggest(counts, len(samples.names))
    if not grouping:
        lines += [
            "",
            f"No field gives two groups of at least {MIN_GROUP_SIZE} samples. Try a pattern, as in "
            "group_by: {field: title, pattern: 'tumour|normal'}, or a sample_sheet.",
        ]
    name = re.sub(r"\W+", "_", Path(str(next(iter(head.values())))).name.split(".")[0], flags=re.A)
    entry = head | (grouping or {"group_by": "FIELD"}) | tail
    config = {"datasets": {name.lower().strip("_") or "mine": entry}}
    pasted = yaml.safe_dump(
        config, sort_keys=False, allow_unicode=True, default_flow_style=None, width=1000
    )
    return "\n".join(
        [*lines, "", "An entry to paste into the config and edit:", "", pasted.strip()]
    )


def _suggest(counts: dict[str, Counter[str]], total: int) -> dict[str, Any] | None:
    """The first field that puts most samples in large enough groups. Sex or age comes last."""
    for field in sorted(counts, key=lambda field: bool(_NUISANCE.fullmatch(field))):
        values = counts[field].most_common()
        large = {v: n for v, n in values if n >= MIN_GROUP_SIZE and not is_unlabelled(v)}
        if 2 <= len(large) <= _MOST_VALUES and total / 2 < sum(large.values()) <= total:
            return {"group_by": field, "groups": list(large)}
    return None
