"""A fit in words: cautions for its reader, and sentences for a paper's methods."""

import numpy as np

from mglasso import __version__
from mglasso.errors import listing
from mglasso.estimation.moments import Moments
from mglasso.estimation.refit import keeps_mu
from mglasso.estimation.settings import FitSettings
from mglasso.network import Network

SMALL_GROUP = 30
_UNLIKE_SPREADS = 100
# Each penalty's name, and the symbol and job of its two strengths.
_PENALTIES = {
    "multiplicative": (
        "multiplicative graphical lasso (Bhowal, Paul, Basak and Das)",
        ("λ", "on the edges that the groups share"),
        ("μ", "on the groups' departures from the shared strengths"),
    ),
    "group": (
        "group graphical lasso (Danaher, Wang and Witten, 2014)",
        ("λ1", "on each group's edges"),
        ("λ2", "on an edge in all groups together"),
    ),
    "fused": (
        "fused graphical lasso (Danaher, Wang and Witten, 2014)",
        ("λ1", "on each group's edges"),
        ("λ2", "on differences between successive groups"),
    ),
}


def cautions(network: Network, moments: Moments) -> list[str]:
    notes = []
    small = [
        f"'{group}' has only {n} samples"
        if n < SMALL_GROUP
        else f"'{group}' is worth only {worth:.0f} independent samples"
        for group, n, worth in zip(
            network.groups, moments.sizes, moments.effective_sizes, strict=True
        )
        if round(worth) < SMALL_GROUP
    ]
    if small:
        notes.append(
            f"Group {listing(small)}. Few edges can be found from so small a group, and its edge "
            "strengths are rough."
        )
    for group, spreads in zip(network.groups, moments.spreads, strict=True):
        if not spreads.all():
            constants = listing([network.variables[i] for i in np.flatnonzero(spreads == 0)])
            notes.append(
                f"Constant in group '{group}', and so taken as unrelated to all else there: "
                f"{constants}."
            )
    spreads = moments.filled_spreads
    if not _is_standardised(network) and spreads.max() > _UNLIKE_SPREADS * spreads.min():
        notes.append(
            f"The variables' standard deviations run from {spreads.min():.2g} to "
            f"{spreads.max():.2g}, so the penalty favours edges between those with large units. "
            "Standardise them unless that is meant."
        )
    if network.settings.get("nearly_marginal"):
        notes.append(
            "With so few samples, the edges could be conditioned on next to nothing. Read them as "
            "the strongest ordinary correlations, not as direct links: given all the other "
            "variables, they may be much weaker."
        )
    failed = sum(not record["converged"] for record in network.path)
    if failed and network.converged:
        tried = len(network.path)
        notes.append(
            f"{failed} of the {tried} penalties tried did not converge, and were left out."
        )
    return notes


def methods(
    network: Network, settings: FitSettings, moments: Moments, from_samples: bool
) -> list[str]:
    scaling = "centred and scaled to unit variance" if _is_standardised(network) else "centred"
    sentences = [f"Each variable was {scaling} within each group.", *_estimator(network, settings)]
    if network.penalty_weights is not None:
        count = np.count_nonzero(np.triu(network.penalty_weights != 1, k=1))
        sentences.append(f"Prior weights changed the penalty on {count:,} pairs of variables.")
    if "ranked_edges" in network.settings:
        sentences += _selection(network, settings, from_samples)
    if settings.tunes and (moments.effective_sizes < moments.sizes).any():
        sentences.append(
            "Any samples of one subject shared a fold."
            if settings.cross_validates
            else "Tuning allowed for any repeated samples and fitted covariates."
        )
    sentences += [*_strengths(network, settings, moments), _certificates(network)]
    if not moments.spreads.all():
        sentences.append(
            "Any edges that a variable then had in a group where it is constant were set to zero "
            "there."
        )
    return sentences


def _is_standardised(network: Network) -> bool:
    """The default works on correlations, and only returns its result to the scale asked for."""
    record = network.settings
    return record["standardize"] or ("ranked_edges" in record and record["refitted"])


def _estimator(network: Network, settings: FitSettings) -> list[str]:
    software = f"mglasso {__version__}"
    if len(network.groups) == 1:
        model = f"The network was estimated by the graphical lasso in {software}."
    else:
        weights = "by their size" if settings.weights == "size" else "equally"
        order = f" and in the order {', '.join(network.groups)}" * (settings.penalty == "fused")
        model = (
            f"The groups' networks were estimated jointly by the {_PENALTIES[settings.penalty][0]} "
            f"in {software}, with groups weighted {weights}{order}."
        )
    lam, mu = network.settings["chosen_lam"], network.settings["chosen_mu"]
    if not settings.tunes:
        origin = "The penalty was fixed at"
    elif settings.tuning == "ebic":
        origin = f"The extended BIC (γ = {settings.ebic_gamma:g}) chose a penalty of"
    elif settings.tuning == "cv":
        origin = (
            f"Cross-validation ({settings.folds} folds, seed {settings.seed}) chose a penalty of"
        )
    else:
        origin = "The correlations were fitted at a light penalty of"
        lam, mu = network.path[0]["lam"], network.path[0]["mu"]
    return [model, f"{origin} {_penalties(network, lam, mu)}."]


def _penalties(network: Network, lam: float, mu: float) -> str:
    penalty = network.settings["penalty"]
    if len(network.groups) == 1:
        return f"{lam + mu if penalty == 'group' else lam:.3g} on the edges"
    _, (first, first_job), (second, second_job) = _PENALTIES[penalty]
    return f"{first} = {lam:.3g} {first_job} and {second} = {mu:.3g} {second_job}"


def _selection(network: Network, settings: FitSettings, from_samples: bool) -> list[str]:
    record = network.settings
    corrections = "small samples" + ", skew and heavy tails" * from_samples
    cut = next(row["edges"] for row in network.path if row["selected"])
    sentences = [
        f"The {record['ranked_edges']:,} edges of that fit were ranked by strength, and the first "
        f"{cut:,} were kept. This cut maximised the sum of the edges' likelihood-ratio "
        f"statistics, corrected for {corrections}, less a cost for each "
        f"edge: that of the extended BIC (γ = {settings.ebic_gamma:g}), raised where needed so "
        f"that unrelated variables would give at most {settings.false_edges:g} false edges. "
        "No edge counted against the sum by more than half of its cost."
    ]
    if below := record["kept_edges"] - cut:
        sentences.append(
            f"Below the cut, {below:,} more were kept because they earned their cost and joined "
            "separate parts of the graph, or earned 2.5 times their cost."
        )
    if len(network.groups) > 1 and settings.stepwise and settings.refits:
        sentences.append(
            "The other pairs were tested for edges whose signs cancel between groups, which added "
            f"{record['cancelling_edges'] or 'none'}."
        )
    edges = len(network.pairs[0])
    if not settings.refits:
        sentences.append(
            f"The network is the fit with nearest to that many edges ({edges:,}), at a penalty of "
            f"{_penalties(network, record['chosen_lam'], record['chosen_mu'])}."
        )
    elif lost := record["kept_edges"] + record["cancelling_edges"] - edges:
        sentences.append(f"The refit shrank {lost:,} of these edges to zero.")
    return sentences


def _strengths(network: Network, settings: FitSettings, moments: Moments) -> list[str]:
    start = "Edge strengths are partial correlations from"
    if not network.settings["refitted"]:
        return [f"{start} the penalised fit, and so are shrunk towards zero."]
    sentences = [f"{start} a likelihood refit of the chosen graph."]
    if "ranked_edges" in network.settings:
        sentences.append("Edges near the cut were shrunk by their expected selection bias.")
    if keeps_mu(settings, len(network.groups)):
        sentences.append("The refit kept the penalty on differences between groups.")
    elif np.ptp(moments.effective_sizes):
        sentences.append(
            "Smaller groups' correlations were moved towards the pooled ones, by at most one "
            "standard error on any edge."
        )
    if moments.singular.any():
        sentences.append(
            "Singular correlation matrices were moved towards the identity by the weight of one "
            "more sample."
        )
    return sentences


def _certificates(network: Network) -> str:
    penalised = f"{network.settings['penalised_kkt_residual']:.1e} in the penalised fit"
    if network.settings["refitted"]:
        penalised += f" and {network.kkt_residual:.1e} in the refit"
    verdict = "converged" if network.converged else "did not converge"
    return (
        f"The solver {verdict}: the largest violation of the optimality (KKT) conditions was "
        f"{penalised}."
    )
