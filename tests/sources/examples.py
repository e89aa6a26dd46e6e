"""Small generated inputs: 20 samples in two groups, and five probes."""

import numpy as np
import pandas as pd

SAMPLES = [f"GSM{number}" for number in range(101, 121)]
STATUS = ["tumour", "normal"] * 10
PROBES = ["p1", "p2", "p3", "p4", "p5"]
VALUES = np.random.default_rng(0).normal(8, 1, (5, 20)).round(3)
GENES = [("p1", "AAA", "11"), ("p2", "BBB", "22"), ("p3", "BBB", "22"), ("p4", "CCC", "33")]
SHARED_PROBE = ("p5", "AAA///CCC", "11///33")
BY_GENE = np.array([VALUES[0], (VALUES[1] + VALUES[2]) / 2, VALUES[3]]).T


def tabbed(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def matrix(characteristics=None, probes=PROBES, values=VALUES, platform="GPL7", samples=SAMPLES):
    def line(key, cells):
        return [key, *(f'"{cell}"' for cell in cells)]

    rows = characteristics or [[f"status: {status}" for status in STATUS]]
    titles = [f"{STATUS[i]} of patient {i // 2}" for i in range(len(samples))]
    return tabbed(
        [
            line("!Series_title", ["An example"]),
            line("!Series_geo_accession", ["GSE1234"]),
            line("!Sample_title", titles),
            line("!Sample_geo_accession", samples),
            *(line("!Sample_characteristics_ch1", row) for row in rows),
            line("!Sample_platform_id", [platform] * len(samples)),
            line("!Sample_data_row_count", [len(probes)] * len(samples)),
            ["!series_matrix_table_begin"],
            line('"ID_REF"', samples),
            *([f'"{probe}"', *row] for probe, row in zip(probes, values, strict=False)),
            ["!series_matrix_table_end"],
        ]
    )


def platform_table(header=("ID", "Gene symbol", "Gene ID"), rows=None, start="^Annotation"):
    rows = rows or [*GENES, SHARED_PROBE]
    about = f"{start}\n!Platform_data_row_count = {len(rows)}\n"
    return f"{about}!platform_table_begin\n{tabbed([header, *rows])}!platform_table_end\n"


def family(probes=PROBES, platforms=("GPL7",) * 20):
    text = "^SERIES = GSE1234\n" + "".join(f"!Series_sample_id = {name}\n" for name in SAMPLES)
    text += platform_table(start="^PLATFORM = GPL7")
    for index, name in enumerate(SAMPLES):
        rows = [(probe, "P", value) for probe, value in zip(probes, VALUES[:, index], strict=True)]
        text += (
            f"^SAMPLE = {name}\n!Sample_characteristics_ch1 = status: {STATUS[index]}\n"
            f"!Sample_platform_id = {platforms[index]}\n!Sample_data_row_count = {len(rows)}\n"
            f"!sample_table_begin\nID_REF\tABS_CALL\tVALUE\n{tabbed(rows[:: (-1) ** index])}"
            "!sample_table_end\n"
        )
    return text


def frame(**columns):
    """The same values with samples in rows, and any other columns."""
    table = pd.DataFrame(VALUES.T, columns=PROBES)
    return pd.concat([pd.DataFrame({"sample": SAMPLES, "status": STATUS}), table], axis=1).assign(
        **columns
    )


def changes(dataset):
    return {change.name: change.reason for change in dataset.changes}
