"""A stand-in for GSE25066 at full size: its real samples and probes, with generated values."""

import csv
import shutil

import numpy as np
from isal import igzip

from mglasso.sources.reading import GENERATED


def write_gse25066(mirror, folder):
    """Write the matrix, GPL96.annot.gz and hsa05224.txt. Returns the values, probes by samples."""
    folder.mkdir(parents=True, exist_ok=True)
    with (mirror / "GSE25066_samples.tsv").open() as file:
        samples = list(csv.DictReader(file, delimiter="\t"))
    with (mirror / "gpl96entrez.csv").open() as file:
        probes = list(csv.reader(file))[1:]
    values = _values(mirror, probes, len(samples))
    with igzip.open(folder / "GSE25066_series_matrix.txt.gz", "wb", 1) as file:
        file.write(_header(samples).encode())
        for (probe, _), cells in zip(probes, _digits(values), strict=True):
            file.write(f'"{probe}"'.encode() + cells.tobytes() + b"\n")
        file.write(b"!series_matrix_table_end\n")
    rows = "".join(f"{probe}\t{genes.replace(' ', '')}\n" for probe, genes in probes)
    table = f"^Annotation\n!platform_table_begin\nID\tGene ID\n{rows}!platform_table_end\n"
    (folder / "GPL96.annot.gz").write_bytes(igzip.compress(table.encode()))
    shutil.copyfile(mirror / "hsa05224.txt", folder / "hsa05224.txt")
    return values


def _values(mirror, probes, samples):
    """Noise, with a chain along the pathway's genes so that a fit has edges to find."""
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.3, (len(probes), samples))
    pathway = {line.rpartition(":")[2] for line in (mirror / "hsa05224.txt").read_text().split()}
    signals, signal = {}, np.zeros(samples)
    for row, (_, gene) in enumerate(probes):
        if gene in pathway:
            if gene not in signals:
                signals[gene] = signal = 0.6 * signal + rng.normal(0, 0.5, samples)
            values[row] += signals[gene]
    return (5.5 + values).clip(1, 9.9).round(6)


def _digits(values):
    """Each row as tab-led cells such as 5.123456, many times faster than formatting them."""
    for row in np.rint(values * 1e6).astype(np.int32):
        digits = row[:, None] // 10 ** np.arange(6, -1, -1, dtype=np.int32) % 10 + ord("0")
        yield np.insert(digits.astype(np.uint8), [0, 1], [ord("\t"), ord(".")], axis=1)


def _header(samples):
    def line(key, cells):
        return key + "".join(f'\t"{cell}"' for cell in cells) + "\n"

    # Each sample lists only the characteristics that it has, so the later ones move up a row.
    keys = list(samples[0])[3:]
    cells = [[f"{key}: {sample[key]}" for key in keys if sample[key]] for sample in samples]
    rows = [[c[row] if row < len(c) else "" for c in cells] for row in range(max(map(len, cells)))]
    accessions = [sample["gsm"] for sample in samples]
    return "".join(
        [
            line("!Series_title", [GENERATED]),
            line("!Series_geo_accession", ["GSE25066"]),
            line("!Sample_title", (sample["title"] for sample in samples)),
            line("!Sample_geo_accession", accessions),
            *(line("!Sample_characteristics_ch1", row) for row in rows),
            line("!Sample_platform_id", ["GPL96"] * len(samples)),
            line("!Sample_data_row_count", [22283] * len(samples)),
            "!series_matrix_table_begin\n",
            line('"ID_REF"', accessions),
        ]
    )
