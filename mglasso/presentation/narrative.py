"""The report's prose: what was found, why it may be little, and how it was done."""

import math
from importlib.metadata import version

from mglasso.dataset import Dataset
from mglasso.estimation.settings import FitSettings
from mglasso.network import Network
from mglasso.presentation.wording import counted, group_sizes

_FEW_EDGES = 0.2  # per variable


def why_so_few_edges(network: Network) -> list[str]:
    """Paragraphs for a network that is empty or nearly so, and none for any other."""
    edges, p = len(network.pairs[0]), len(network.variables)
    if edges >= _FEW_EDGES * p:
        return []
    found = f"Only {counted(edges, 'edge')}" if edges else "No edge"
    pairs = counted(math.comb(p, 2), "pair")
    return [
        f"{found} {'were' if edges > 1 else 'was'} found among the {pairs} of variables. "
        + _reason(network),
        "This does not show that the variables are unrelated. It shows that these samples, with "
        "these settings, do not single out more pairs as directly linked.",
    ]


def _reason(network: Network) -> str:
    settings = FitSettings.from_record(network.settings)
    total = sum(network.sample_sizes)
    if not settings.tunes:
        return (
            f"The penalty was fixed at λ = {network.settings['chosen_lam']:.3g}, and that sets how "
            "strong an edge must be to appear. Lower it, or leave it unset so that it is chosen "
            "from the data."
        )
    remedy = "More samples, or a shorter list of variables, would let weaker edges show."
    if settings.tuning == "cv":
        return (
            f"With {counted(total, 'sample')}, more edges did not help to predict samples that "
            f"were held out. {remedy}"
        )
    # An edge of partial correlation r gains −N log(1 − r²), and must gain more than it costs.
    p = len(network.variables)
    cost = len(network.groups) * math.log(total) + 4 * settings.ebic_gamma * math.log(p)
    weakest = math.sqrt(-math.expm1(-cost / total))
    return (
        f"With {counted(total, 'sample')} and so many pairs to choose from, a partial correlation "
        f"below about {weakest:.2f} cannot be told from chance, and is left out. {remedy}"
    )


def describe_fit(dataset: Dataset, network: Network) -> str:
    """A methods paragraph for the data and the fit."""
    settings = FitSettings.from_record(network.settings)
    scaling = "centred and scaled to unit variance" if settings.standardize else "centred"
    sentences = [
        f"We analysed {counted(len(network.variables), 'variable')} in "
        f"{'generated ' if dataset.generated else ''}samples from "
        f"{group_sizes(network.groups, network.sample_sizes)}.",
        *dataset.notes,
        f"Each variable was {scaling} within each group.",
        _estimator(settings, len(network.groups)),
        *_penalties(settings, network),
        _strengths(settings),
        f"The fit {'converged' if network.converged else 'did not converge'} "
        f"(KKT residual {network.kkt_residual:.1e}, tolerance {settings.tol:g}).",
    ]
    return " ".join(sentences)


def _estimator(settings: FitSettings, groups: int) -> str:
    software = f"mglasso {version('mglasso')}"
    if groups == 1:
        return f"The network was estimated by the graphical lasso in {software}."
    method = {
        "multiplicative": "multiplicative graphical lasso (Bhowal, Paul, Basak and Das)",
        "group": "group graphical lasso (Danaher, Wang and Witten)",
    }[settings.penalty]
    weights = "by their size" if settings.weights == "size" else "equally"
    return (
        f"The groups' networks were estimated jointly by the {method} in {software}, "
        f"with groups weighted {weights}."
    )


def _penalties(settings: FitSettings, network: Network) -> list[str]:
    first, second = ("λ1", "λ2") if settings.penalty == "group" else ("λ", "μ")
    lam, mu = network.settings["chosen_lam"], network.settings["chosen_mu"]
    values = f"{first} = {lam:.3g} and {second} = {mu:.3g}"
    if not settings.tunes:
        given = {"C1": settings.c1, "C2": settings.c2}
        constants = ", ".join(f"{name} = {c:g}" for name, c in given.items() if c is not None)
        return [f"The penalties were fixed at {values}{f' ({constants})' if constants else ''}."]
    ebic = f"the extended BIC (γ = {settings.ebic_gamma:g})"
    criterion = {
        "refit_ebic": f"{ebic} of each candidate graph's refit",
        "ebic": f"{ebic} of the penalised fit",
        "cv": f"{settings.folds}-fold cross-validated likelihood (seed {settings.seed})",
    }[settings.tuning]
    sentences = [f"Tuning by {criterion} gave {values}."]
    if settings.tuning == "refit_ebic" and settings.stepwise:
        sentences.append("Single edges were then added or dropped while that lowered the score.")
    return sentences


def _strengths(settings: FitSettings) -> str:
    origin = (
        "a refit of the chosen edges without the lasso penalty"
        if settings.refits
        else "the penalised fit, and so are shrunk towards zero"
    )
    return f"Edge strengths are partial correlations from {origin}."
