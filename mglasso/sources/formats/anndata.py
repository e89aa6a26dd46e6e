"""AnnData, as an .h5ad file or as an object."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mglasso.errors import InputError, listing
from mglasso.sources.formats.assay import Assay, Source, assay_of
from mglasso.sources.gene_sets import choose_genes, wanted_genes
from mglasso.sources.genes import GeneTable, identify_genes
from mglasso.sources.measurements import Journal
from mglasso.sources.names import as_list, choose, is_unlabelled, tidy
from mglasso.sources.reading import check_size, edges, is_gzipped
from mglasso.sources.samples import Samples
from mglasso.sources.table import Table, mixed_column

if TYPE_CHECKING:
    import pandas as pd

HDF5_START = b"\x89HDF\r\n\x1a\n"


def recognises(source: Source) -> bool:
    return edges(source.path)[0].startswith(HDF5_START)


def read(source: Source) -> Assay:
    try:
        import anndata
    except ImportError:
        raise InputError(
            f"Reading {source.path.name} needs the anndata library: pip install 'mglasso[anndata]'."
        ) from None
    if is_gzipped(source.path):
        raise InputError(f"{source.path} is gzipped. Unpack it first, with gunzip.")
    try:
        adata = anndata.read_h5ad(source.path)
    except Exception as error:  # h5py and anndata raise many kinds, with no common base
        raise InputError(f"{source.path} cannot be read as AnnData: {error}") from None
    return _assay(source, adata)


def _assay(source: Source, adata: Any) -> Assay:
    name, layer = source.path.name, source.entry.get("layer")
    layers = {key: (matrix, adata.var) for key, matrix in adata.layers.items() if key}
    layers |= {"X": (adata.X, adata.var)} if adata.X is not None else {}
    layers |= {"raw": (adata.raw.X, adata.raw.var)} if adata.raw is not None else {}
    matrix, var = layers[choose("layer", layer or "X", list(layers), name)]
    check_size(name, 8.0 * matrix.shape[0] * matrix.shape[1])
    matrix = matrix[:]  # from disk, if it is backed
    values = np.array(matrix.toarray() if hasattr(matrix, "toarray") else matrix, float).T
    if ignored := [
        choose("variable", v, var.index, name) for v in as_list(source.entry.get("ignore"))
    ]:
        source.journal.drop("variable", ignored, "listed under ignore")
        values, var = values[~var.index.isin(ignored)], var.drop(ignored)
    samples = Samples(name, list(map(tidy, adata.obs_names)))
    if np.isinf(values).any():
        rows = np.flatnonzero(np.isinf(values).any(axis=1))
        raise InputError(
            f"{name} has infinite values for {listing(var.index[rows], 5)}, as the logarithm of "
            "zero gives. Correct them, or name another layer."
        )
    obs, about = _table(name, adata.obs), _table(name, var)
    samples.add_columns(obs, range(len(obs.header)))
    key = source.id_column(about)
    names = list(var.index) if key is None else about.text(key)
    described = {title: about.text(column) for column, title in enumerate(about.header)}
    return assay_of(source, samples, values, names, about.row_numbers, described)


def _table(name: str, frame: "pd.DataFrame") -> Table:
    cells = frame.astype(object).where(frame.notna(), None)
    columns = [mixed_column(column.tolist()) for _, column in cells.items()]
    return Table(name, list(map(tidy, frame.columns)), columns, range(1, len(frame) + 1))


def from_anndata(
    adata: Any, group_by: str, *, genes: Iterable[str] | None = None, layer: str | None = None
) -> tuple["pd.DataFrame", "pd.Series"]:
    """Take the table ``X`` and the groups ``y`` that the estimators need from an AnnData object.

    Parameters
    ----------
    adata : anndata.AnnData
        Samples by genes, dense or sparse. The values are taken as they are, so they should
        already be normalised logarithms.
    group_by : str
        The column of ``adata.obs`` that holds the groups. Samples that have none are left out.
    genes : iterable of str, optional
        The genes to keep, by ``var_names`` or by the symbols and IDs in ``adata.var``. A warning
        lists any that are not there. By default, all are kept.
    layer : str, optional
        A layer to take in place of ``adata.X``, or ``"raw"``.

    Returns
    -------
    X : pandas.DataFrame of shape (n_samples, n_genes)
        Its columns are symbols, if ``adata.var`` has them.
    y : pandas.Series of shape (n_samples,)
    """
    import pandas as pd

    journal = Journal()
    assay = _assay(Source(Path("the AnnData object"), {"layer": layer}, journal), adata)
    labels = assay.samples.values(group_by)
    groups = {name: found[0] for name, found in labels.items() if not is_unlabelled(found[0])}
    listed = None if genes is None else [genes] if isinstance(genes, str) else list(genes)
    wanted = wanted_genes({"list": listed}, {}, journal)
    found = identify_genes(assay.genes, GeneTable())
    chosen = choose_genes(assay.data, {}, found, wanted, journal)
    if chosen.lost:
        warnings.warn(f"These genes are not in the data: {listing(chosen.lost)}.", stacklevel=2)
    data = chosen.data.columns(groups)
    X = pd.DataFrame(data.values.T, pd.Index(data.samples), pd.Index(data.variables))
    return X, pd.Series(groups, name=group_by).loc[data.samples]
