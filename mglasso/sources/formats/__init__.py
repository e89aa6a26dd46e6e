"""The kinds of file that the key `table` takes. Each is a module with `recognises` and `read`."""

from mglasso.errors import InputError
from mglasso.sources.formats import anndata, gct, htseq, maxquant, plain
from mglasso.sources.formats.assay import Assay, Source

_FORMATS = (htseq, anndata, gct, maxquant, plain)  # the first that recognises a source reads it


def read_assay(source: Source) -> Assay:
    """Read a file in whichever format it has.

    Parameters
    ----------
    source : Source
        The file, with the entry that says how to read it.
    """
    kind = next(kind for kind in _FORMATS if kind.recognises(source))
    if source.entry.get("layer") and kind is not anndata:
        raise InputError(f"Remove layer: {source.path.name} is not an AnnData file.")
    return kind.read(source)
