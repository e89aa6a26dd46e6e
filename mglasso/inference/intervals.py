"""Confidence intervals for each group's direct links."""

from mglasso.inference.differences import confidence_intervals

__all__ = ["confidence_intervals"]
