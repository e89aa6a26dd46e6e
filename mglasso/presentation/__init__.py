"""Figures, the HTML report and exports, all drawn from saved results."""
