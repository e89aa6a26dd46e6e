"""scikit-learn estimators over `fit_network`."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from mglasso.errors import InputError, listing
from mglasso.estimation.checks import order_in_names, screen
from mglasso.estimation.fitting import fit_covariances, fit_network
from mglasso.estimation.settings import FitSettings
from mglasso.estimation.tuning import deviances
from mglasso.network import Network

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd


# The dataclass writes the constructor that scikit-learn wants: one that only stores its arguments.
@dataclass(eq=False, repr=False, kw_only=True)
class _JointGraphicalLasso(ClassifierMixin, BaseEstimator):
    """A classifier to scikit-learn, so that its cross-validation keeps every group in each fold."""

    _penalty: ClassVar[str]
    _field_of: ClassVar[dict[str, str]] = {}  # parameters that FitSettings calls otherwise

    c1: float | None = None
    c2: float | None = None
    tuning: str = FitSettings.tuning
    weights: str = FitSettings.weights
    refit: bool | None = FitSettings.refit
    stepwise: bool = FitSettings.stepwise
    standardize: bool = FitSettings.standardize
    ebic_gamma: float = FitSettings.ebic_gamma
    false_edges: float = FitSettings.false_edges
    folds: int = FitSettings.folds
    seed: int = FitSettings.seed
    tol: float = FitSettings.tol
    max_iter: int = FitSettings.max_iter
    penalty_weights: ArrayLike | None = None
    screen_samples: bool = True

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, subjects: ArrayLike | None = None
    ) -> Self:
        """Fit to samples.

        Parameters
        ----------
        X : array or DataFrame of shape (N, p)
        y : array of shape (N,), optional
            Each sample's group. Without it there is one group.
        subjects : array of shape (N,), optional
            Who gave each sample, if some gave several.
        """
        settings = self._settings()
        values, labels = self._validated(X, y, reset=True)
        check_classification_targets(labels)
        classes, index, notes = self._classes(labels, y)
        owners = np.arange(len(values)) if subjects is None else np.asarray(subjects)
        check_consistent_length(values, owners)
        self.kept_, self.subjects_ = np.ones(len(values), bool), None
        if self.screen_samples and np.isfinite(values).all():  # gaps are refused by name below
            samples = _row_names(X, len(values))
            variables = list(getattr(X, "columns", [f"x{i}" for i in range(values.shape[1])]))
            self.kept_, self.subjects_, screened = screen(
                values, index, samples, variables, settings, list(classes), subjects is None
            )
            notes += screened
        values, index, owners = values[self.kept_], index[self.kept_], owners[self.kept_]
        if subjects is not None:
            self.subjects_ = owners
        owners = owners if self.subjects_ is None else self.subjects_
        blocks = [values[index == l] for l in range(len(classes))]
        network = fit_network(
            blocks,
            settings,
            groups=list(classes),
            variables=getattr(X, "columns", None),  # also numbers, such as Entrez IDs
            subjects=[owners[index == l] for l in range(len(classes))],
            penalty_weights=self.penalty_weights,
            screen_samples=False,
        )
        network = replace(network, notes=notes + network.notes)
        return self._adopt(network, classes, np.array([block.mean(axis=0) for block in blocks]))

    def fit_covariances(
        self,
        covariances: Sequence[ArrayLike] | np.ndarray,
        sample_sizes: ArrayLike,
        *,
        groups: Sequence[str] | None = None,
        variables: Sequence[str] | None = None,
    ) -> Self:
        """Fit to covariances. The groups' means are taken as zero.

        Parameters
        ----------
        covariances, sample_sizes, groups, variables
            As for `mglasso.fit_covariances`.
        """
        network = fit_covariances(
            covariances,
            sample_sizes,
            self._settings(),
            groups=groups,
            variables=variables,
            penalty_weights=self.penalty_weights,
        )
        validate_data(self, covariances[0], skip_check_array=True)
        if variables is not None:  # so that `score` and `predict` refuse columns in another order
            self.feature_names_in_ = np.array(network.variables, dtype=object)
        classes = np.arange(len(covariances)) if groups is None else np.asarray(groups)
        return self._adopt(network, classes, np.zeros(network.precision.shape[:2]))

    def score(self, X: ArrayLike, y: ArrayLike | None = None) -> float:
        """The mean Gaussian log likelihood of the samples, each under its own group."""
        check_is_fitted(self)
        if y is None and len(self.classes_) > 1:
            raise InputError("Give each sample's group as y.")
        values, labels = self._validated(X, y, reset=False)
        own = labels[:, None] == (0 if y is None else self.classes_)
        if not own.any(axis=1).all():
            unknown = labels[~own.any(axis=1)][0]
            raise InputError(f"Group '{unknown}' is not among those fitted: {self.classes_}.")
        return float(self._log_densities(values)[own].mean())

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each sample's most probable group, with the groups' shares as prior."""
        check_is_fitted(self)
        densities = self._log_densities(validate_data(self, X, reset=False))
        return self.classes_[np.argmax(densities + np.log(self.network_.sample_sizes), axis=1)]

    @property
    def covariance_(self) -> np.ndarray:
        inverse = np.linalg.inv(self.precision_)
        return (inverse + inverse.transpose(0, 2, 1)) / 2

    @property
    def theta_(self) -> np.ndarray:
        return self.network_.theta

    @property
    def gamma_(self) -> np.ndarray:
        return self.network_.gamma

    @property
    def partial_correlation_(self) -> np.ndarray:
        return self.network_.partial_correlation

    @property
    def edges_(self) -> "pd.DataFrame":
        return self.network_.edges()

    @property
    def graph_(self) -> "nx.Graph":
        return self.network_.graph()

    @property
    def path_(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.network_.path).rename(
            columns={field: name for name, field in self._field_of.items()}
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags

    def _settings(self) -> FitSettings:
        fields = {self._field_of.get(name, name): v for name, v in self.get_params().items()}
        return FitSettings.from_record(fields | {"penalty": self._penalty})

    def _classes(self, labels: np.ndarray, y: Any) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """The groups in order, each sample's place among them, and any caution on that order."""
        return *np.unique(labels, return_inverse=True), []

    def _validated(self, X: ArrayLike, y: Any, reset: bool) -> tuple[np.ndarray, np.ndarray]:
        # While fitting, missing values are left for `fit_network`, which names the variable.
        options = {"reset": reset, "dtype": np.float64, "ensure_all_finite": not reset}
        if y is None:
            values = validate_data(self, X, **options)
            return values, np.zeros(len(values), int)
        return validate_data(self, X, y, **options)

    def _adopt(self, network: Network, classes: np.ndarray, location: np.ndarray) -> Self:
        self.network_, self.classes_, self.location_ = network, classes, location
        self.precision_ = network.precision_in_data_units
        self.lam_, self.mu_ = network.settings["chosen_lam"], network.settings["chosen_mu"]
        self.converged_, self.kkt_residual_ = network.converged, network.kkt_residual
        self.penalised_kkt_residual_ = network.settings["penalised_kkt_residual"]
        self.n_iter_ = max(1, network.settings["iterations"])  # an optimal start takes one check
        for note in network.notes:
            warnings.warn(note, UserWarning, stacklevel=3)
        if not network.converged:
            residual = max(self.kkt_residual_, self.penalised_kkt_residual_)
            message = f"The fit stopped at a KKT residual of {residual:.2g}."
            warnings.warn(f"{message} Raise max_iter or the penalty.", ConvergenceWarning, 3)
        return self

    def _log_densities(self, values: np.ndarray) -> np.ndarray:
        groups = zip(self.location_, self.precision_, strict=True)
        losses = np.column_stack([deviances(values - mean, omega) for mean, omega in groups])
        return -(losses + values.shape[1] * np.log(2 * np.pi)) / 2


@dataclass(eq=False, repr=False)
class MultiplicativeGraphicalLasso(_JointGraphicalLasso):
    """One sparse graph for several groups, in which each group has its own edge strengths.

    With Ω_l = Θ ⊙ Γ_l, the penalised estimate minimises

        Σ_l w_l [tr(S_l Ω_l) − log det Ω_l] + λ Σ_{i≠j} |Θ_ij| + μ Σ_l Σ_{Θ_ij≠0} (Γ_l,ij − 1)².

    With no arguments, a fit at a light penalty ranks the edges, a criterion cuts the ranking, and
    the strengths are refitted.

    Parameters
    ----------
    lam, mu : float, optional
        λ and μ. Giving `lam` turns tuning off.
    c1, c2 : float, optional
        The same as λ = L·C1·√(log p / n) and μ = C2·√(log p / n), with n the smallest group.
    tuning : {"refit_ebic", "ebic", "cv"}
        Look for the true graph, use the paper's criterion, or look for the best prediction.
    weights : {"size", "equal"}
        w_l = L·n_l / N, or 1 as in the paper.
    refit : bool, optional
        Free the strengths of the ℓ1 shrinkage. By default only "refit_ebic" does.
    stepwise : bool
        Under "refit_ebic", add the edges whose signs cancel between groups.
    standardize : bool
        Scale the variables to unit variance within each group.
    ebic_gamma : float
        EBIC's γ.
    false_edges : float
        How many false edges "refit_ebic" may expect among unrelated variables.
    folds, seed : int
        The number of folds for "cv", and the seed that draws them.
    tol : float
        The KKT residual at which the solver stops.
    max_iter : int
        The most sweeps, and the most Newton steps, in one solve.
    penalty_weights : (p, p) array or DataFrame, optional
        Symmetric factors on each pair's sparsity penalty. A DataFrame is matched by name.
    screen_samples : bool
        Leave out failed and wildly outlying samples, and count near copies as one subject.

    Attributes
    ----------
    classes_ : ndarray of shape (L,)
        The groups, in the order of every array below.
    precision_, covariance_ : ndarray of shape (L, p, p)
        In the data's units.
    location_ : ndarray of shape (L, p)
    partial_correlation_, gamma_ : ndarray of shape (L, p, p)
    theta_ : ndarray of shape (p, p)
        Θ and Γ are on the scale that was fitted.
    edges_ : pandas.DataFrame
    graph_ : networkx.Graph
    path_ : pandas.DataFrame
        Each candidate graph, with its score.
    lam_, mu_ : float
        The penalties given or chosen.
    penalised_kkt_residual_ : float
        The certificate of the penalised fit at `lam_` and `mu_`.
    kkt_residual_ : float
        The certificate of `precision_`: that of the refit, if the strengths were refitted.
    converged_ : bool
        Whether both fits met their tolerances.
    kept_ : ndarray of shape (N,)
        Which samples were used.
    subjects_ : ndarray or None
        The subjects of those samples, as given or as found from near copies.
    network_ : Network
        The result with its names, which can be saved.
    """

    _penalty = "multiplicative"

    lam: float | None = None
    mu: float | None = None


@dataclass(eq=False, repr=False)
class GroupGraphicalLasso(_JointGraphicalLasso):
    """The group graphical lasso, tuned in the same ways as `MultiplicativeGraphicalLasso`.

    Its penalty is λ1 Σ_l Σ_{i≠j} |Ω_l,ij| + λ2 Σ_{i≠j} ‖Ω_·,ij‖₂.

    Parameters
    ----------
    lam1, lam2 : float, optional
        λ1 and λ2. Giving `lam1` turns tuning off. Once fitted, `lam_` and `mu_` hold them.
    c1, c2 : float, optional
        The same as λ1 = C1·√(log p / n) and λ2 = √L·C2·√(log p / n).

    The other parameters and the attributes are those of `MultiplicativeGraphicalLasso`.
    """

    _penalty = "group"
    _field_of: ClassVar[dict[str, str]] = {"lam1": "lam", "lam2": "mu"}

    lam1: float | None = None
    lam2: float | None = None


@dataclass(eq=False, repr=False)
class FusedGraphicalLasso(_JointGraphicalLasso):
    """The fused graphical lasso, for groups in a natural order such as stages or time points.

    Its penalty is λ1 Σ_l Σ_{i≠j} |Ω_l,ij| + λ2 Σ_{l>1} Σ_{i≠j} |Ω_l,ij − Ω_(l−1),ij|.

    Parameters
    ----------
    lam1, lam2 : float, optional
        λ1 and λ2. Giving `lam1` turns tuning off. Once fitted, `lam_` and `mu_` hold them.
    order : list, optional
        The groups from first to last. By default, the categories of a categorical `y`, or else the
        order that the labels spell out, as day2 and day10 do. Other labels are sorted, with a
        warning.
    c1, c2 : float, optional
        The same as λ1 = C1·√(log p / n) and λ2 = C2·√(log p / n).

    The other parameters and the attributes are those of `MultiplicativeGraphicalLasso`.
    """

    _penalty = "fused"
    _field_of: ClassVar[dict[str, str]] = {"lam1": "lam", "lam2": "mu"}

    lam1: float | None = None
    lam2: float | None = None
    order: Sequence | None = None

    def _classes(self, labels: np.ndarray, y: Any) -> tuple[np.ndarray, np.ndarray, list[str]]:
        classes, index, notes = super()._classes(labels, y)
        present = classes.tolist()
        given = _categories(y) if self.order is None else self.order
        if given is None:
            given = order_in_names(present) if isinstance(present[0], str) else present
        if given is None:
            given, notes = present, _doubts_on_sorting(present, index)
        order = [group for group in dict.fromkeys(given) if group in present]
        if len(order) < len(present):
            raise InputError(f"order must name each of the groups {present}.")
        places = [present.index(group) for group in order]
        return classes[places], np.argsort(places)[index], notes


def _categories(y: Any) -> list | None:
    """A categorical's order, unless it is only the one that pandas sorts labels into."""
    categories = getattr(getattr(y, "dtype", None), "categories", None)
    if categories is None or (categories.is_monotonic_increasing and not y.dtype.ordered):
        return None
    return list(categories)


def _doubts_on_sorting(groups: list[str], index: np.ndarray) -> list[str]:
    """scikit-learn wants any labels taken, so only rows in another order are refused."""
    if len(groups) < 3:
        return []
    runs = [groups[l] for l, _ in groupby(index)]
    if len(runs) == len(groups) and runs not in (groups, groups[::-1]):
        raise InputError(f"Do the groups run {runs} or {groups}? Give their order as `order`.")
    return [
        f"The groups were fused in alphabetical order: {listing(groups)}. Give their true order "
        "as `order`."
    ]


def _row_names(X: Any, count: int) -> list[str]:
    is_labelled = hasattr(X, "columns") and hasattr(X, "index")
    return list(map(str, X.index)) if is_labelled else [f"row {k}" for k in range(count)]
