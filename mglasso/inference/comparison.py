"""From samples and labels to a network and its differences, in one call."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from mglasso.dataset import Dataset
from mglasso.errors import InputError
from mglasso.estimation.estimator import MultiplicativeGraphicalLasso
from mglasso.inference.differences import Differences, find_differences
from mglasso.inference.subsampling import replicate, selection_frequencies
from mglasso.network import Network


@dataclass(frozen=True, kw_only=True)
class Comparison(Differences):
    """What `compare_groups` found. docs/inference.md explains the tables' columns.

    Attributes
    ----------
    p_value, effect : float
        Whether the groups' correlations differ at all, and by how much.
    edges : DataFrame
        `network.edges()`, with each group's direct link and its interval, and the test.
    nodes : DataFrame
        Every variable, with the test that its correlations differ.
    pairs : DataFrame
        Every edge, and every other pair whose correlation or direct link differs.
    contrasts : DataFrame
        The tests between every two groups. It has rows only with three groups or more.
    summary : dict
        The test of the whole network, and the number of findings at each level.
    notes, methods : list of str
        Cautions for the reader, and sentences for a paper.
    network : Network
    """

    network: Network


def compare_groups(
    X: ArrayLike,
    y: ArrayLike,
    *,
    estimator: Any = None,
    subjects: ArrayLike | None = None,
    replications: int = 0,
    screen_samples: bool = True,
    seed: int = 0,
) -> Comparison:
    """Fit the shared network, and say what differs: the whole, its variables, pairs and edges.

    Parameters
    ----------
    X : array or DataFrame of shape (n_samples, n_variables)
    y : array of shape (n_samples,)
        Each sample's group. Two groups or more.
    estimator : one of mglasso's estimators, optional
        A copy of it is fitted. By default, the self-tuning multiplicative one.
    subjects : array of shape (n_samples,), optional
        Each sample's subject, if some samples are paired or repeated.
    replications : int, default=0
        If positive, this many half-samples are fitted to give each edge's `selection_frequency`.
    screen_samples : bool, default=True
        Leave out failed and wildly outlying samples, and take near copies for one subject.
    seed : int, default=0
        Seeds the half-samples, and the jackknife's blocks in large data.
    """
    subject_names = None if subjects is None else _subject_names(subjects, X)
    model = clone(MultiplicativeGraphicalLasso() if estimator is None else estimator)
    if not screen_samples:
        model.set_params(screen_samples=False)
    fitted = model.fit(X, y, subjects=subject_names)
    network, rows = fitted.network_, np.flatnonzero(fitted.kept_)
    dataset = Dataset(
        values=np.asarray(X, dtype=float)[rows],
        samples=list(map(str, rows)),
        variables=network.variables,
        groups=network.groups,
        group_index=pd.Index(fitted.classes_).get_indexer(np.ravel(y))[rows],
        subjects=None if fitted.subjects_ is None else list(map(str, fitted.subjects_)),
    )
    found = find_differences(dataset, network, seed)
    columns = [network.edges(), found.edges]
    if replications > 0:
        halves = replicate(dataset, network, ["1/2"], range(replications), seed)
        columns.append(selection_frequencies(halves, network))
    with_the_fit = {
        "edges": pd.concat(columns, axis=1),
        "notes": network.notes + found.notes,
        "methods": network.methods + found.methods,
    }
    return Comparison(**vars(found) | with_the_fit, network=network)


def _subject_names(subjects: ArrayLike, X: Any) -> list[str]:
    names = np.asarray(subjects, dtype=object)
    if names.shape != (len(X),):
        raise InputError(f"subjects has shape {names.shape}, but X has {len(X)} samples.")
    if pd.isna(names).any():
        raise InputError("Some subjects are missing. Give each unpaired sample a name of its own.")
    return [str(name) for name in names]
