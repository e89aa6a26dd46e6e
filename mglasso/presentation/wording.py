"""Phrases that figures and the report share."""

import re
from collections.abc import Sequence

from mglasso.dataset import Dataset
from mglasso.network import Network

GENERATED = "Generated data: these are not real measurements."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def decimal(value: float) -> str:
    """Two places, with a true minus sign, and no sign on zero."""
    return f"{value:z.2f}".replace("-", "−") if value == value else "–"


def probability(value: float) -> str:
    if value != value:
        return "–"
    return f"{value:.3f}" if value >= 0.001 else f"{value:.1e}".replace("-0", "-").replace("-", "−")


def percent(share: float | None) -> str:
    return f"{share:.0%}" if share is not None and share == share else "–"


def listed(items: Sequence[str]) -> str:
    """A, B and C."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def group_sizes(groups: Sequence[str], sizes: Sequence[int]) -> str:
    return listed(
        [
            f"{group} (n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{n:,})"
            for group, n in zip(groups, sizes, strict=True)
        ]
    )


def group_stem(l: int, group: str) -> str:
    """A group's part of a file name: its number, and the letters of its name that are safe."""
    return f"{l + 1}-{re.sub(r'[^A-Za-z0-9]+', '_', group).strip('_')[:40]}".rstrip("_-")


def alerts(dataset: Dataset, network: Network | None = None) -> list[str]:
    """What nobody may miss when looking at a result."""
    sentences = [GENERATED] if dataset.generated else []
    if network and not network.converged:
        sentences.append(
            f"The fit did not converge (KKT residual {network.kkt_residual:.1e}), "
            "so its edges and their strengths may be wrong."
        )
    return sentences


def omitted(drawn: int, variables: int) -> list[str]:
    """A sentence if the picture leaves variables out."""
    sentence = f"Only the {drawn:,} best connected of {variables:,} variables are drawn."
    return [sentence] if drawn < variables else []
