"""From the groups' samples or covariances to a named network."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mglasso.dataset import Dataset
from mglasso.estimation import checks, description, selection, tuning
from mglasso.estimation.moments import Moments, Rows, outer
from mglasso.estimation.refit import refit
from mglasso.estimation.settings import FitSettings
from mglasso.network import Network
from mglasso.solver.penalties import UNPENALISED, Group, Multiplicative
from mglasso.solver.problem import Problem, compile_kernels
from mglasso.solver.solution import Solution

_DEFAULTS = FitSettings()
_RANKING_TOL = 1e-4  # for each 100 variables. The order of the edges has settled long before


class _Fit(NamedTuple):
    precision: np.ndarray
    converged: bool
    kkt_residual: float
    record: dict[str, Any]
    path: list[dict[str, Any]]


def fit_network(
    blocks: Sequence[ArrayLike],
    settings: FitSettings = _DEFAULTS,
    *,
    groups: Sequence[str] | None = None,
    variables: Sequence[str] | None = None,
    subjects: Sequence[ArrayLike] | None = None,
    spent: ArrayLike = 0,
    penalty_weights: ArrayLike | None = None,
    screen_samples: bool = True,
) -> Network:
    """Fit one network to several groups of samples.

    Parameters
    ----------
    blocks : list of (n_l, p) arrays or DataFrames
        Each group's samples.
    settings : FitSettings
    groups, variables : list of str, optional
        Their names.
    subjects : list of (n_l,) arrays, optional
        Who gave each sample, so that tuning does not take repeats for new evidence.
    spent : float or (L,) array
        The degrees of freedom that each group lost when covariates were regressed out.
    penalty_weights, screen_samples
        As for `MultiplicativeGraphicalLasso`.

    Returns
    -------
    Network
        With any cautions in its `notes`.
    """
    names = checks.name_axes(blocks, groups, variables)
    arrays = [np.asarray(block, dtype=float) for block in blocks]
    labels = [np.arange(len(values)) for values in arrays] if subjects is None else subjects
    numbered = checks.number_subjects(labels, names)
    rows = list(map(Rows, arrays, numbered, checks.spent_by_group(spent, names)))
    checks.check_samples(rows, settings, names)
    notes: list[str] = []
    if screen_samples:
        rows, notes = checks.screen_groups(rows, settings, names, find_copies=subjects is None)
    moments = Moments.of_samples(rows, settings.standardize)
    return _network(moments, settings, names, penalty_weights, rows, notes)


def fit_covariances(
    covariances: Sequence[ArrayLike] | np.ndarray,
    sample_sizes: ArrayLike,
    settings: FitSettings = _DEFAULTS,
    *,
    groups: Sequence[str] | None = None,
    variables: Sequence[str] | None = None,
    penalty_weights: ArrayLike | None = None,
) -> Network:
    """Fit one network to the covariances of samples that are taken as Gaussian.

    Parameters
    ----------
    covariances : (L, p, p) array, or list of DataFrames
        With divisor n_l.
    sample_sizes : (L,) array
    settings, groups, variables, penalty_weights
        As for `fit_network`.

    Returns
    -------
    Network
    """
    names = checks.name_axes(covariances, groups, variables)
    arrays = [np.asarray(matrix, dtype=float) for matrix in covariances]
    sizes = np.asarray(sample_sizes, dtype=float)
    checks.check_covariances(arrays, sizes, settings, names)
    moments = Moments.of_covariances(np.array(arrays), sizes.astype(int), settings.standardize)
    return _network(moments, settings, names, penalty_weights, [], [])


def fit_dataset(
    dataset: Dataset,
    settings: FitSettings,
    rows: Sequence[np.ndarray] | None = None,
    penalty_weights: ArrayLike | None = None,
) -> Network:
    """Fit the given rows of each group, or else all of them, with all that is known of them."""
    rows = rows or [dataset.group_index == l for l in range(len(dataset.groups))]
    subject, leverage = dataset.subject_index, dataset.leverages
    return fit_network(
        [dataset.values[part] for part in rows],
        settings,
        groups=dataset.groups,
        variables=dataset.variables,
        subjects=[subject[part] for part in rows],
        spent=[leverage[part].sum() for part in rows],
        penalty_weights=penalty_weights,
        screen_samples=False,  # a data set was screened as it was loaded
    )


def known_weights(
    variables: Sequence[str], pairs: Iterable[Sequence[str]], weight: float
) -> np.ndarray:
    """Penalty weights of 1, and of `weight` for those of the named pairs that are present."""
    place, weights = {name: i for i, name in enumerate(variables)}, np.ones((len(variables),) * 2)
    for first, second in pairs:
        if first in place and second in place:
            weights[place[first], place[second]] = weights[place[second], place[first]] = weight
    return weights


def compile_tuning() -> None:
    """Fill the on-disk cache with the kernels that the default uses."""
    compile_kernels((Multiplicative(0.1, 0.1), Group(0.0, 0.1), UNPENALISED))
    fit_covariances([[[1.0, 0.4], [0.4, 1.0]]] * 2, [50, 50])


def _network(
    moments: Moments,
    settings: FitSettings,
    names: checks.Names,
    penalty_weights: ArrayLike | None,
    rows: list[Rows],
    notes: list[str],
) -> Network:
    weights = checks.as_penalty_weights(penalty_weights, names)
    if settings.ranks:
        fit = _by_ranking(moments, settings, weights)
    else:
        fit = _by_penalty(moments, settings, weights, rows)
    # The penalty on differences would lend a constant variable the other groups' edges.
    moments.isolate_constants(fit.precision, (moments.units / moments.filled_spreads) ** 2)
    network = Network(
        precision=fit.precision,
        groups=names.groups,
        variables=names.variables,
        sample_sizes=moments.sizes.tolist(),
        converged=fit.converged,
        kkt_residual=fit.kkt_residual,
        settings=asdict(settings) | fit.record,
        path=fit.path,
        units=moments.units,
        penalty_weights=weights,
    )
    notes = notes + description.cautions(network, moments)
    methods = description.methods(network, settings, moments, from_samples=bool(rows))
    return replace(network, notes=notes, methods=methods)


def _by_ranking(moments: Moments, settings: FitSettings, weights: np.ndarray | None) -> _Fit:
    """The default. Its penalties are correlations, so it works on those whatever the scale."""
    scaled = moments if moments.standardize else replace(moments, standardize=True)
    lam, mu = tuning.penalties_at(selection.light_penalty(scaled), scaled, settings)
    # By its raw size, a large group with heavy tails would drown a small and clean group's edges.
    by_group = tuning.group_weights(scaled.gaussian_sizes, settings)
    problem = Problem(scaled.covariances, by_group, check=False)
    penalty = tuning.penalty_of(settings, lam, mu)
    tol = max(settings.tol, _RANKING_TOL * max(1, scaled.n_variables / 100))
    fit = problem.solve(
        penalty, penalty_weights=weights, tol=tol, max_iter=settings.max_iter, restarts=False
    )
    ranked = selection.rank(fit.precision, scaled.effective_sizes, weights)
    record, converged = _record(fit, lam, mu), fit.converged
    del fit  # it holds two of the largest arrays
    chosen = selection.select(ranked, scaled, settings, weights)
    if settings.refits:
        fit = refit(scaled, settings, chosen.pairs, mu, chosen.bias)
        precision = fit.precision if scaled is moments else fit.precision / outer(scaled.units)
    else:
        search = tuning.search_by_edges(moments, settings, weights, len(chosen.pairs))
        fit, record = _penalised(moments, settings, weights, search)
        precision = fit.precision
    record |= {
        "refitted": settings.refits,
        "ranked_edges": len(ranked),
        "kept_edges": len(chosen.pairs) - chosen.cancelling,
        "cancelling_edges": chosen.cancelling,
        "detectable_correlation": chosen.detectable,
        "nearly_marginal": chosen.is_nearly_marginal,
    }
    path = [{"lam": lam, "mu": mu} | cut | {"converged": converged} for cut in chosen.path]
    return _Fit(precision, converged and fit.converged, fit.kkt_residual, record, path)


def _by_penalty(
    moments: Moments, settings: FitSettings, weights: np.ndarray | None, rows: list[Rows]
) -> _Fit:
    """The penalised estimate at the penalties given, or at the best of a search."""
    search = None
    if settings.cross_validates:
        search = tuning.search_by_cv(moments, settings, weights, rows)
    elif settings.tunes:
        search = tuning.search_by_ebic(moments, settings, weights)
    fit, record = _penalised(moments, settings, weights, search)
    record["refitted"] = settings.refits and fit.converged
    if record["refitted"]:
        fit = refit(moments, settings, tuning.edges_of(fit.precision), record["chosen_mu"])
    path = search.path if search else []
    return _Fit(fit.precision, fit.converged, fit.kkt_residual, record, path)


def _penalised(
    moments: Moments,
    settings: FitSettings,
    weights: np.ndarray | None,
    search: tuning.Search | None,
) -> tuple[Solution, dict[str, Any]]:
    """Solve in full at the search's best penalties, or at the fixed ones if there is none."""
    (lam, mu), start = tuning.fixed_penalties(moments, settings), None
    if search:
        (lam, mu), start = search.grid[search.best.position], search.best.solutions[0]
    fit = tuning.problem_of(moments, settings).solve(
        tuning.penalty_of(settings, lam, mu),
        penalty_weights=weights,
        start=start,
        tol=settings.tol,
        max_iter=settings.max_iter,
    )
    return fit, _record(fit, lam, mu)


def _record(penalised: Solution, lam: float, mu: float) -> dict[str, Any]:
    return {
        "chosen_lam": lam,
        "chosen_mu": mu,
        "penalised_kkt_residual": penalised.kkt_residual,
        "iterations": penalised.iterations,
    }
