"""From the groups' samples or covariances to a named network."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from numpy.typing import ArrayLike

from mglasso.estimation import checks
from mglasso.estimation.moments import Moments, Rows
from mglasso.estimation.settings import FitSettings
from mglasso.estimation.tuning import estimate
from mglasso.network import Network

_DEFAULTS = FitSettings()


def fit_network(
    blocks: Sequence[ArrayLike],
    settings: FitSettings = _DEFAULTS,
    *,
    groups: Sequence[str] | None = None,
    variables: Sequence[str] | None = None,
    subjects: Sequence[ArrayLike] | None = None,
    spent: ArrayLike = 0,
) -> Network:
    """Fit one network to each group's (n_l, p) samples. Cautions go in its `notes`.

    `subjects` labels each group's rows, so that tuning does not take repeats for new evidence.
    `spent` is the degrees of freedom that each group lost when covariates were regressed out.
    """
    names = checks.name_axes(blocks, groups, variables)
    arrays = [np.asarray(block, dtype=float) for block in blocks]
    labels = [np.arange(len(values)) for values in arrays] if subjects is None else subjects
    numbered = checks.number_subjects(labels, names)
    rows = list(map(Rows, arrays, numbered, checks.spent_by_group(spent, names)))
    checks.check_samples(rows, settings, names)
    return _network(Moments.of_samples(rows, settings.standardize), settings, names, rows)


def fit_covariances(
    covariances: Sequence[ArrayLike] | np.ndarray,
    sample_sizes: ArrayLike,
    settings: FitSettings = _DEFAULTS,
    *,
    groups: Sequence[str] | None = None,
    variables: Sequence[str] | None = None,
) -> Network:
    """Fit one network to (L, p, p) covariances with divisor n_l, of samples taken as Gaussian."""
    names = checks.name_axes(covariances, groups, variables)
    arrays = [np.asarray(matrix, dtype=float) for matrix in covariances]
    sizes = np.asarray(sample_sizes, dtype=float)
    checks.check_covariances(arrays, sizes, settings, names)
    moments = Moments.of_covariances(np.array(arrays), sizes.astype(int), settings.standardize)
    return _network(moments, settings, names, [])


def _network(
    moments: Moments, settings: FitSettings, names: checks.Names, rows: list[Rows]
) -> Network:
    fit = estimate(moments, settings, rows)
    return Network(
        precision=fit.solution.precision,
        groups=names.groups,
        variables=names.variables,
        sample_sizes=moments.sizes.tolist(),
        converged=fit.solution.converged,
        kkt_residual=fit.solution.kkt_residual,
        settings=asdict(settings) | fit.record | {"iterations": fit.solution.iterations},
        path=fit.path,
        notes=checks.cautions(moments, names) + checks.path_cautions(fit.path),
        units=moments.units,
    )


def compile_tuning() -> None:
    """Fill the on-disk cache with the kernels that tuning uses."""
    fit_covariances([[[1.0, 0.5], [0.5, 1.0]]], [100])
