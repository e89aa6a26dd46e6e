"""The former home of `write_truth_figure`, until its callers have moved."""

from mglasso.presentation.simulation_figures import save_figure, write_truth_figure

__all__ = ["save_figure", "write_truth_figure"]
