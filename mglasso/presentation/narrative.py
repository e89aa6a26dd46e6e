"""The report's prose: how far the edges can be trusted, why they may be few, and the methods."""

import math
from collections.abc import Iterable

import numpy as np

from mglasso import __version__
from mglasso.dataset import Dataset
from mglasso.estimation.settings import FitSettings
from mglasso.network import Network
from mglasso.presentation.findings import STEADY, Findings, by_group
from mglasso.presentation.wording import counted, group_sizes, percent, probability

_FEW_EDGES = 0.25  # per variable; below this, most variables have none
SOFTWARE = f"The analysis was run with mglasso {__version__} (Bhowal et al.)."
# The first is always listed, and the others if the methods hold their key.
_REFERENCES = {
    "Bhowal": "Bhowal SR, Paul D, Basak GK, Das S. Estimation of multiple precision matrices under "
    "shared support with heterogeneous edge strengths. Preprint.",
    "Benjamini": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a "
    "practical and powerful approach to multiple testing. Journal of the Royal Statistical "
    "Society, Series B 57(1), 289–300.",
    "weighted Benjamini": "Genovese CR, Roeder K, Wasserman L (2006). False discovery control "
    "with p-value weighting. Biometrika 93(3), 509–524.",
    "extended BIC": "Foygel R, Drton M (2010). Extended Bayesian information criteria for Gaussian "
    "graphical models. Advances in Neural Information Processing Systems 23, 604–612.",
    "Brown's combination": "Brown MB (1975). A method for combining non-independent, one-sided "
    "tests of significance. Biometrics 31(4), 987–992.",
    "Simes' method": "Simes RJ (1986). An improved Bonferroni procedure for multiple tests of "
    "significance. Biometrika 73(3), 751–754.",
    "Louvain method": "Blondel VD, Guillaume JL, Lambiotte R, Lefebvre E (2008). Fast unfolding of "
    "communities in large networks. Journal of Statistical Mechanics 2008(10), P10008.",
    "Danaher": "Danaher P, Wang P, Witten DM (2014). The joint graphical lasso for inverse "
    "covariance estimation across multiple classes. Journal of the Royal Statistical Society, "
    "Series B 76(2), 373–397.",
}


def trust(network: Network, findings: Findings) -> list[str]:
    """Sentences on how far the edges can be trusted, with the strongest evidence first."""
    if not len(network.pairs[0]):
        return []
    return [
        *_confirmation(findings),
        _recurrence(network, findings),
        *([] if why_so_few_edges(network) else _threshold(network)),
        *_enrichment(findings),
    ]


def cautions(network: Network, findings: Findings) -> list[str]:
    """What each step wants the reader to mind."""
    second = [] if findings.validation is None else findings.validation.notes
    return list(dict.fromkeys([*network.notes, *findings.notes, *second]))


def _confirmation(findings: Findings) -> list[str]:
    if findings.validation is None:
        return []
    return [
        f"In {findings.validated_in}, {row['confirmed']:,} of the {counted(row['tested'], 'edge')} "
        f"that could be checked {'was' if row['confirmed'] == 1 else 'were'} confirmed "
        f"({percent(row['share_confirmed'])}), against "
        f"{percent(row['share_by_chance'])} of pairs picked at random."
        for row in findings.validation.summary.to_dict("records")
        if row["finding"] == "edges" and row["tested"]
    ]


def _recurrence(network: Network, findings: Findings) -> str:
    if (frequencies := findings.frequencies) is None:
        return "No subsamples were refitted, so it is not known which edges depend on few samples."
    fits, total = "the fits to subsamples", sum(network.sample_sizes)
    if (counts := by_group(findings.recovery, "n", network.groups)) is not None:
        # Edges recur more often in larger subsamples, so say which these are: the nearest to half.
        size = min(counts.sum(axis=0), key=lambda size: abs(2 * size - total))
        fits = f"the fits to {size:,.0f} of the {total:,} samples"
    steady = int((frequencies >= STEADY).sum())
    if not steady:
        low, high = percent(np.nanmin(frequencies)), percent(np.nanmax(frequencies))
        span = low if low == high else f"{low[:-1]}–{high}"
        share = f"each recurs in only {span}" if np.nanmax(frequencies) else "none recurs in any"
        return (
            f"No edge is steady: {share} of {fits}. Treat them as leads to check, not as findings."
        )
    return (
        f"{steady:,} of the {counted(len(frequencies), 'edge')} "
        f"{'recurs' if steady == 1 else 'recur'} in at least half of {fits}. "
        f"The median edge recurs in {percent(np.nanmedian(frequencies))}."
    )


def _threshold(network: Network) -> list[str]:
    if (least := network.settings.get("detectable_correlation")) is None:
        return []
    return [
        f"With {counted(sum(network.sample_sizes), 'sample')}, two otherwise unlinked variables "
        f"must correlate by about {least:.2f} to become an edge, so weaker links are missed."
    ]


def _enrichment(findings: Findings) -> list[str]:
    if not (known := findings.enrichment):
        return []
    if not known["known_pairs"]:
        return ["None of the known interactions joins two of these variables."]
    found = (
        f"Known interactions make up {counted(known['known_edges'], 'edge')}, "
        f"{known['fold_enrichment']:.1f} times the {known['expected']:.1f} that chance gives"
    )
    if known["p_value"] is None:
        return [f"{found}; but the fit favoured them, so this is no evidence."]
    return [f"{found} (p\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{probability(known['p_value'])})."]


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
    samples = counted(sum(network.sample_sizes), "sample")
    if not settings.tunes:
        return (
            f"The penalty was fixed at λ = {network.settings['chosen_lam']:.3g}, and that sets how "
            "strong an edge must be to appear. Lower it, or leave it unset so that it is chosen "
            "from the data."
        )
    if settings.tuning == "cv":
        causes = [f"With {samples}, more edges did not help to predict samples that were held out."]
    else:
        causes = _threshold(network) or [f"With {samples}, no more could be told from chance."]
    return f"{causes[0]} More samples, or a shorter list of variables, would let weaker edges show."


def describe_data(dataset: Dataset) -> str:
    """The methods paragraph for the data. A data set that has none is described by its notes."""
    if dataset.methods:
        return dataset.methods
    return " ".join(
        [
            f"We analysed {counted(len(dataset.variables), 'variable')} in "
            f"{'generated ' if dataset.generated else ''}samples from "
            f"{group_sizes(dataset.groups, dataset.sample_sizes.tolist())}.",
            *dataset.notes,
        ]
    )


def methods(dataset: Dataset, network: Network, findings: Findings) -> list[str]:
    """Paragraphs for the data, the fit and the inference, each in the words of its own step."""
    fit = network.methods or [
        f"The network was fitted with the {network.settings['penalty']} penalty, at "
        f"λ = {network.settings['chosen_lam']:.3g} on the edges and "
        f"μ = {network.settings['chosen_mu']:.3g} on the groups' strengths.",
        SOFTWARE,
    ]
    second = findings.validation
    parts = [
        [describe_data(dataset)],
        fit,
        [*findings.methods, *_interpretation(findings)],
        [] if second is None else [*second.methods, *second.notes],
    ]
    return [" ".join(sentences) for sentences in parts if sentences]


def _interpretation(findings: Findings) -> list[str]:
    sentences = []
    if findings.communities is not None:
        sentences.append(
            "Each module or community was tested by the sum of squared differences in its "
            "correlations, with random signs as multipliers, and with Benjamini–Hochberg "
            "adjustment over them."
        )
    if (known := findings.enrichment) and known["known_pairs"] and known["p_value"] is not None:
        sentences.append(
            f"The overlap of the edges with {counted(known['known_pairs'], 'known interaction')} "
            "was given a one-sided hypergeometric test."
        )
    return sentences


def references(paragraphs: Iterable[str]) -> list[str]:
    """The full citations of the method, and of the other works that these paragraphs name."""
    text = " ".join(paragraphs)
    return [work for key, work in _REFERENCES.items() if key in text or key == "Bhowal"]
