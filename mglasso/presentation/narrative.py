"""The report's prose: what was found, why it may be little, and how it was done."""

import math

from mglasso import __version__
from mglasso.dataset import Dataset
from mglasso.estimation.settings import FitSettings
from mglasso.network import Network
from mglasso.presentation.findings import Findings
from mglasso.presentation.wording import counted, group_sizes

_FEW_EDGES = 0.25  # per variable; below this, most variables have none
_REPEATS = "Tuning allowed for a subject's samples in one group not being independent."
_RIDGE = (
    "For the refit, singular correlation matrices were moved towards the identity by the weight "
    "of one more sample, which weakens their edges a little."
)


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
    # An edge of partial correlation r gains at most −N log(1 − r²), and costs at least this.
    price = math.log(total) + 4 * settings.ebic_gamma * math.log(len(network.variables))
    weakest = math.sqrt(-math.expm1(-price / total))
    return (
        f"With {counted(total, 'sample')} and so many pairs to choose from, two variables must "
        f"correlate by about {weakest:.2f} or more to be told from chance. (An edge's reported "
        f"strength can be less, since it allows for all the other edges.) {remedy}"
    )


def describe_fit(dataset: Dataset, network: Network) -> str:
    """A methods paragraph for the data and the fit."""
    settings = FitSettings.from_record(network.settings)
    p = len(network.variables)
    scaling = "centred and scaled to unit variance" if settings.standardize else "centred"
    sentences = [
        f"We analysed {counted(p, 'variable')} in "
        f"{'generated ' if dataset.generated else ''}samples from "
        f"{group_sizes(network.groups, network.sample_sizes)}.",
        *dataset.notes,
        f"Each variable was {scaling} within each group.",
        _estimator(settings, len(network.groups)),
        *_penalties(settings, network),
        *([_REPEATS] if settings.tunes and _has_repeats(dataset) else []),
        _strengths(settings, network),
        *([_RIDGE] if settings.refits and min(network.sample_sizes) <= p else []),
        f"The fit {'converged' if network.converged else 'did not converge'} "
        f"(KKT residual {network.kkt_residual:.1e}, tolerance {settings.tol:g}).",
    ]
    return " ".join(sentences)


def _has_repeats(dataset: Dataset) -> bool:
    subjects = dataset.subjects or dataset.samples
    return len(set(zip(subjects, dataset.group_index, strict=True))) < len(subjects)


def _estimator(settings: FitSettings, groups: int) -> str:
    software = f"mglasso {__version__}"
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
    if "added_edges" in network.settings:
        added, dropped = network.settings["added_edges"], network.settings["dropped_edges"]
        sentences.append(
            f"Likelihood-ratio tests of single edges then added {added:,} and dropped {dropped:,}. "
            "They allowed for small samples and heavy tails, and used the criterion's price of an "
            f"edge, raised where needed to limit false ones (false_edges = {settings.false_edges})."
        )
    return sentences


def _strengths(settings: FitSettings, network: Network) -> str:
    start = "Edge strengths are partial correlations from"
    if not settings.refits:
        return f"{start} the penalised fit, and so are shrunk towards zero."
    refit = f"{start} a refit of the chosen edges without the lasso penalty"
    if settings.fixes_mu and settings.penalty == "multiplicative":
        return f"{refit}, but with the penalty μ on differences between groups."
    if len(set(network.sample_sizes)) > 1:
        return (
            f"{refit}, in which smaller groups' correlations were moved towards the pooled ones, "
            "by at most one standard error on any edge."
        )
    return f"{refit}."


def describe_inference(network: Network, findings: Findings) -> str:
    """A methods paragraph for whichever intervals, subsamples and tests there are."""
    sentences = []
    if findings.has(f"ci_low_{network.groups[0]}"):
        sentences.append(
            "Intervals (95%) are for the correlation of an edge's two variables given their "
            "neighbours in the network. They use Fisher's z with a jackknife variance, reach "
            "further towards zero for weak edges, which chance may have inflated, and are "
            "stretched where need be to hold the fitted value."
        )
    sentences += findings.methods
    if findings.network_test:
        sentences += [
            "To test differences, group labels were permuted, up to "
            f"{findings.network_test['permutations']:,} times, over the residuals from a graph "
            "fitted to the pooled samples, and the groups' Fisher-z correlations were compared. "
            "The q-values control the false discovery rate by Benjamini and Hochberg's rule. The "
            "test of the whole network joins, by Bonferroni's rule, a permutation test of the "
            "summed edge statistics and the smallest q-value. Each statistic is capped by what "
            "the groups' own jackknife variances support, which allows for unequal tails.",
            *findings.network_test["notes"],
        ]
    return " ".join(sentences)
