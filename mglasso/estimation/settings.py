"""The options of a fit: the estimators' parameters and the config's `fit` keys."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, Self

from mglasso.errors import InputError

_CHOICES = {
    "penalty": ("multiplicative", "group"),
    "tuning": ("refit_ebic", "ebic", "cv"),
    "weights": ("size", "equal"),
    "refit": (None, True, False),
    "stepwise": (True, False),
    "standardize": (True, False),
}
_OPTIONAL_NUMBERS = ("lam", "mu", "c1", "c2")
_LEAST_INTEGERS = {"folds": 2, "seed": 0, "max_iter": 1}


@dataclass(frozen=True)
class FitSettings:
    """How to fit. With `lam` or `c1` the penalty is fixed; with neither, `tuning` chooses it.

    Under the group penalty, `lam` is λ1 and `mu` is λ2. See docs/estimator.md for each field.
    """

    penalty: Literal["multiplicative", "group"] = "multiplicative"
    lam: float | None = None
    mu: float | None = None
    c1: float | None = None
    c2: float | None = None
    tuning: Literal["refit_ebic", "ebic", "cv"] = "refit_ebic"
    weights: Literal["size", "equal"] = "size"
    refit: bool | None = None
    stepwise: bool = True
    standardize: bool = True
    ebic_gamma: float = 0.5
    false_edges: float = 0.05
    folds: int = 5
    seed: int = 0
    tol: float = 1e-7
    max_iter: int = 200

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if getattr(value, "shape", None) == ():  # NumPy's scalars do not save as JSON
                object.__setattr__(self, name, value.item())
        for name, choices in _CHOICES.items():
            self._require(name, getattr(self, name) in choices, f"one of {choices}")
        for name in (*_OPTIONAL_NUMBERS, "ebic_gamma", "false_edges", "tol"):
            value = getattr(self, name)
            unset = value is None and name in _OPTIONAL_NUMBERS
            valid = unset or (isinstance(value, Real) and 0 <= float(value) < math.inf)
            self._require(name, valid, "a finite number, zero or more")
        for name, least in _LEAST_INTEGERS.items():
            value = getattr(self, name)
            valid = isinstance(value, Integral) and int(value) >= least
            self._require(name, valid, f"a whole number, {least} or more")
        for penalty, constant in (("lam", "c1"), ("mu", "c2")):
            if getattr(self, penalty) is not None and getattr(self, constant) is not None:
                raise InputError(f"{penalty} and {constant} set the same penalty. Give only one.")

    def _require(self, name: str, valid: bool, wanted: str) -> None:
        if not valid:
            raise InputError(f"{name} is {getattr(self, name)!r}, but must be {wanted}.")

    @property
    def tunes(self) -> bool:
        return self.lam is None and self.c1 is None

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
            return self.tunes and self.tuning == "refit_ebic"
        return self.refit

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The settings that were given, from `Network.settings`, which holds more besides."""
        return cls(**{f.name: record[f.name] for f in fields(cls) if f.name in record})
