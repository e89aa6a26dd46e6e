"""Inputs for the demo: generated ones whose true network is known, and one real table."""

import gzip
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mglasso.files import atomic
from mglasso.sources.reading import GENERATED

_SAMPLES_PER_GROUP = 300
_GENES = [f"GEN{number:02}" for number in range(1, 31)]
_PATHWAY_SIZE = 20
_TERMS = [
    "lecture",
    "course",
    "exam",
    "homework",
    "grade",
    "campus",
    "library",
    "thesis",
    "advisor",
    "grant",
    "paper",
    "journal",
    "theory",
    "proof",
    "algorithm",
    "program",
    "computer",
    "network",
    "data",
    "model",
]


def write_demo_inputs(folder: Path) -> None:
    rng = np.random.default_rng(0)
    _write_series(Path(folder), rng)
    _write_corpus(Path(folder), rng)
    _write_breast_cancer(Path(folder) / "breast_cancer.tsv")


def _write(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    content = "".join("\t".join(map(str, row)) + "\n" for row in rows).encode()
    with atomic(path) as scratch:
        scratch.write_bytes(gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)


def _draw_ring(
    names: Sequence[str], groups: Sequence[str], truth: Path, rng: np.random.Generator
) -> np.ndarray:
    """Normal samples, group after group, on a ring whose every fourth edge differs in strength."""
    source = np.arange(len(names))
    target = np.roll(source, -1)
    signs = np.where(source % 3 == 2, -1, 1)
    strengths = [signs * np.where(source % 4 == 0, differing, 0.35) for differing in (0.55, 0.2)]
    edges = zip(names, np.array(names)[target], *strengths, strict=True)
    _write(truth, [["source", "target", *(f"partial_correlation_{g}" for g in groups)], *edges])
    blocks = []
    for partial_correlations in strengths:
        precision = np.eye(len(names))
        precision[source, target] = precision[target, source] = -partial_correlations
        root = np.linalg.cholesky(np.linalg.inv(precision))
        blocks.append(rng.normal(size=(_SAMPLES_PER_GROUP, len(names))) @ root.T)
    return np.concatenate(blocks)


def _write_series(folder: Path, rng: np.random.Generator) -> None:
    """Two probes a gene, not yet logged, with one probe shared by two genes and one of none."""
    groups = ("treated", "control")
    truth = folder / "generated_series_edges.tsv"
    pathway = _draw_ring(_GENES[:_PATHWAY_SIZE], groups, truth, rng).T
    others = rng.normal(size=(len(_GENES) - _PATHWAY_SIZE, pathway.shape[1]))
    ids = [str(900_000_001 + index) for index in range(len(_GENES))]  # beyond any real gene's
    probes = [
        (f"{index}{copy}_at", _GENES[index], ids[index])
        for index in range(len(ids))
        for copy in "ab"
    ]
    probes += [("shared_at", "///".join(_GENES[:2]), "///".join(ids[:2])), ("control_at", "", "")]
    levels = np.vstack([np.repeat(np.vstack([pathway, others]), 2, axis=0), others[:2]])
    levels = 0.7 * levels + rng.uniform(7, 11, (len(probes), 1)) + rng.normal(0, 0.1, levels.shape)
    samples = [f"sample{number:03}" for number in range(1, levels.shape[1] + 1)]

    def quoted(key: str, cells: Iterable[Any]) -> list[str]:
        return [key, *(f'"{cell}"' for cell in cells)]

    conditions = np.repeat(groups, _SAMPLES_PER_GROUP)
    matrix = [
        quoted("!Series_title", [GENERATED]),
        quoted("!Sample_geo_accession", samples),
        quoted("!Sample_characteristics_ch1", (f"condition: {group}" for group in conditions)),
        quoted("!Sample_platform_id", ["generated"] * len(samples)),
        quoted("!Sample_data_row_count", [len(probes)] * len(samples)),
        ["!series_matrix_table_begin"],
        quoted('"ID_REF"', samples),
        *([f'"{probe[0]}"', *row] for probe, row in zip(probes, (2**levels).round(1), strict=True)),
        ["!series_matrix_table_end"],
    ]
    _write(folder / "generated_series_matrix.txt.gz", matrix)
    about = [["^Annotation"], [f"!Annotation_platform_title = {GENERATED}"]]
    table = [["!platform_table_begin"], ["ID", "Gene symbol", "Gene ID"], *probes]
    _write(folder / "generated.annot.gz", [*about, *table, ["!platform_table_end"]])
    sets = {"pathway": ids[:_PATHWAY_SIZE], "unrelated": ids[_PATHWAY_SIZE:]}
    _write(folder / "generated.gmt", ([name, GENERATED, *genes] for name, genes in sets.items()))


def _write_corpus(folder: Path, rng: np.random.Generator) -> None:
    """Counts whose logarithms follow the network, among rare words that follow none."""
    groups = ("faculty", "student")
    latent = _draw_ring(_TERMS, groups, folder / "generated_corpus_edges.tsv", rng)
    counts = np.expm1(2 + 0.4 * latent).round().clip(0).astype(int)
    rare = ["".join(letters) for letters in rng.choice(list("abcdefghij"), (300, 6))]
    lines = [[f"# {GENERATED}"]]
    for label, row in zip(np.repeat(groups, _SAMPLES_PER_GROUP), counts, strict=True):
        text = rng.permutation([*np.repeat(_TERMS, row), *rng.choice(rare, 5)])
        lines.append([label, " ".join(text)])
    _write(folder / "generated_corpus.txt", lines)


def _write_breast_cancer(path: Path) -> None:
    """The Wisconsin diagnostic table of Wolberg, Street and Mangasarian, from scikit-learn."""
    from sklearn.datasets import load_breast_cancer

    cohort = load_breast_cancer()
    labels = cohort.target_names[cohort.target]
    rows = ([label, *row] for label, row in zip(labels, cohort.data, strict=True))
    _write(path, [["diagnosis", *cohort.feature_names], *rows])
