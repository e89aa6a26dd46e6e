"""GCT 1.2 and 1.3, the formats of GenePattern, GTEx and the Connectivity Map."""

import re
from itertools import islice

from mglasso.errors import InputError
from mglasso.sources.annotation import ENSEMBL
from mglasso.sources.formats.assay import Assay, Source, assay_of, finite_numbers
from mglasso.sources.names import tidy
from mglasso.sources.reading import edges
from mglasso.sources.samples import Samples
from mglasso.sources.table_files import read_rows, table_of

_VERSION = re.compile(rb'(\xef\xbb\xbf)?\s*"?#1\.[23]"?[\t ,;]*[\r\n]')
_NO_ANNOTATION = "-666"


def recognises(source: Source) -> bool:
    return bool(_VERSION.match(edges(source.path)[0]))


def read(source: Source) -> Assay:
    path, rows = source.path, read_rows(source.path)
    top = [row for _, row in islice(rows, 3)]
    sizes = " ".join(top[1]).split() if len(top) == 3 else []
    if len(sizes) not in (2, 4) or not all(map(str.isdecimal, sizes)):
        raise InputError(f"The second line of {path} must give its numbers of rows and columns.")
    # Version 1.2 has one column that describes the rows, and no rows that describe the samples.
    height, width, row_fields, sample_fields = [*map(int, sizes), 1, 0][:4]
    header, first = list(map(tidy, top[2])), 1 + row_fields
    fields = [row for _, row in islice(rows, sample_fields)]
    table = table_of(path, header, rows, "\t")
    if (len(table), len(table.header) - first) != (height, width):
        raise InputError(
            f"{path} declares {height} rows and {width} samples, but has {len(table)} and "
            f"{len(table.header) - first}. Get it again or, if you edited it, correct its line 2."
        )
    ignored = source.ignored(table)
    columns = [column for column in range(first, first + width) if column not in ignored]
    samples = Samples(path.name, [table.header[column] for column in columns])
    for row in fields:
        for column in (column for column in columns if column < len(row)):
            samples.add(
                row[0], header[column], "" if row[column] == _NO_ANNOTATION else row[column]
            )
    names = table.text(source.id_column(table) or 0)
    described = {table.header[column]: table.text(column) for column in range(first)}
    if ENSEMBL.match(names[0]) and "Description" in described:  # as GTEx has it
        described.setdefault("gene name", described["Description"])
    values = finite_numbers(source, table, columns).T
    return assay_of(source, samples, values, names, table.row_numbers, described)
