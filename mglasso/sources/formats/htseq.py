"""A folder with HTSeq's or DEXSeq's counts: a file for each sample, with no header."""

import numpy as np

from mglasso.errors import InputError
from mglasso.sources.formats.assay import Assay, Source, assay_of, finite_numbers
from mglasso.sources.inputs import folder_files
from mglasso.sources.samples import Samples
from mglasso.sources.table_files import read_rows, table_of


def recognises(source: Source) -> bool:
    return source.path.is_dir()


def read(source: Source) -> Assay:
    sheet = source.entry.get("sample_sheet")
    paths = [p for p in folder_files(source.path) if not (sheet and p.samefile(sheet))]
    if not paths:
        raise InputError(f"{source.path} is a folder, but holds no files of counts.")
    genes: list[str] = []
    columns = []
    for path in paths:
        # Any columns between the gene and its count are attributes that HTSeq was asked to add.
        rows = ((number, [row[0], row[-1]]) for number, row in read_rows(path))
        table = table_of(path, ["gene", "count"], rows, "\t")
        genes = genes or table.text(0)
        if table.text(0) != genes or not table.text(1)[0][:1].isdecimal():
            raise InputError(
                f"Every file in {source.path} must list the same genes with their counts, in one "
                f"order and with no header, as HTSeq does. {path.name} does not, or not as "
                f"{paths[0].name} does."
            )
        columns.append(finite_numbers(source, table, [1])[0])
    samples = Samples(source.path.name, [p.relative_to(source.path).as_posix() for p in paths])
    samples.short_names = {name: name.rpartition(".")[0] or name for name in samples.names}
    return assay_of(source, samples, np.column_stack(columns), genes, range(1, len(genes) + 1), {})
