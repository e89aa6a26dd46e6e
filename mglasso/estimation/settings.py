"""The options of a fit. The estimators, the config and the command line all take them from here."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Self

from mglasso.errors import InputError


def _choice(choices: list[str], description: str) -> Any:
    """An option whose default is the first of its choices."""
    return field(default=choices[0], metadata={"description": description, "enum": choices})


def _option(kind: str, default: Any, description: str, least: int = 0) -> Any:
    schema = {"description": description, "type": [kind, "null"] if default is None else kind}
    bound = {} if kind == "boolean" else {"minimum": least}
    return field(default=default, metadata=schema | bound)


@dataclass(frozen=True)
class FitSettings:
    """How to fit. With `lam` or `c1` the penalty is fixed; with neither, `tuning` chooses it.

    Parameters
    ----------
    penalty : {"multiplicative", "group", "fused"}
        Under the last two, `lam` is λ1 and `mu` is λ2.
    **others
        As for `MultiplicativeGraphicalLasso`.
    """

    penalty: str = _choice(
        ["multiplicative", "group", "fused"],
        "The multiplicative graphical lasso (default), the group graphical lasso, or the fused "
        "one for groups in a natural order.",
    )
    lam: float | None = _option("number", None, "Fix lambda, or lambda 1. Turns tuning off.")
    mu: float | None = _option("number", None, "Fix mu, or lambda 2.")
    c1: float | None = _option("number", None, "Fix lambda by the paper's C1. Turns tuning off.")
    c2: float | None = _option("number", None, "Fix mu by the paper's C2.")
    tuning: str = _choice(
        ["refit_ebic", "ebic", "cv"],
        "refit_ebic (default) looks for the edges that are really there, ebic is the paper's "
        "criterion, and cv looks for the best held-out likelihood.",
    )
    weights: str = _choice(
        ["size", "equal"], "Weight the groups by size (default), or equally as in the paper."
    )
    refit: bool | None = _option(
        "boolean", None, "Free the strengths of the lasso's shrinkage. By default refit_ebic does."
    )
    stepwise: bool = _option(
        "boolean", True, "Under refit_ebic, add edges whose signs cancel (default true)."
    )
    standardize: bool = _option(
        "boolean", True, "Scale each variable to unit variance within each group (default true)."
    )
    ebic_gamma: float = _option(
        "number", 0.5, "The extended BIC's gamma (default 0.5). A larger one gives fewer edges."
    )
    false_edges: float = _option(
        "number",
        0.05,
        "How many false edges refit_ebic may expect among unrelated variables (default 0.05). "
        "A larger number gives more edges.",
    )
    folds: int = _option("integer", 5, "Folds of cross-validation (default 5).", least=2)
    seed: int = _option("integer", 0, "The seed that assigns samples to folds (default 0).")
    tol: float = _option("number", 1e-7, "The KKT residual at which to stop (default 1e-7).")
    max_iter: int = _option("integer", 200, "The most steps in one solve (default 200).", least=1)

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if getattr(value, "shape", None) == ():  # NumPy's scalars do not save as JSON
                object.__setattr__(self, option.name, value := value.item())
            unset = value is None and option.default is None
            if not unset and (wanted := _unmet(option.metadata, value)):
                raise InputError(f"{option.name} is {value!r}, but must be {wanted}.")
        for penalty, constant in (("lam", "c1"), ("mu", "c2")):
            if getattr(self, penalty) is not None and getattr(self, constant) is not None:
                raise InputError(f"{penalty} and {constant} set the same penalty. Give only one.")

    @property
    def tunes(self) -> bool:
        return self.lam is None and self.c1 is None

    @property
    def ranks(self) -> bool:
        """Whether the graph is cut from a ranking of the edges, as it is by default."""
        return self.tunes and self.tuning == "refit_ebic"

    @property
    def cross_validates(self) -> bool:
        return self.tunes and self.tuning == "cv"

    @property
    def fixes_mu(self) -> bool:
        return self.mu is not None or self.c2 is not None

    @property
    def refits(self) -> bool:
        """Whether edge strengths are freed of the ℓ1 shrinkage: unless told, if tuning does so."""
        if self.refit is None:
            return self.ranks
        return self.refit

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The settings that were given, from `Network.settings`, which holds more besides."""
        return cls(**{f.name: record[f.name] for f in fields(cls) if f.name in record})


def fit_schema() -> dict[str, Any]:
    """The JSON schema of a config's `fit` entry."""
    return {
        "description": "How a data set's network is fitted. With no keys, the fit tunes itself.",
        "type": "object",
        "additionalProperties": False,
        "properties": {option.name: dict(option.metadata) for option in fields(FitSettings)},
    }


def _unmet(schema: Mapping[str, Any], value: Any) -> str | None:
    """What the value should be, unless it is."""
    if "minimum" not in schema:
        choices = tuple(schema.get("enum", (True, False)))
        return None if value in choices else f"one of {choices}"
    whole = "integer" in schema["type"]
    if isinstance(value, Integral if whole else Real) and schema["minimum"] <= value < math.inf:
        return None
    return f"a {'whole' if whole else 'finite'} number, {schema['minimum'] or 'zero'} or more"
