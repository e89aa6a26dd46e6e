"""The kinds of file that the key `table` takes. Each is a module with `recognises` and `read`."""

from mglasso.sources.formats import anndata, gct, htseq, maxquant, plain
from mglasso.sources.formats.assay import Assay, Source

_FORMATS = (htseq, anndata, gct, maxquant, plain)  # the first that recognises a source reads it


def read_assay(source: Source) -> Assay:
    return next(kind for kind in _FORMATS if kind.recognises(source)).read(source)
