"""Tuning, and the scikit-learn estimators built on it."""
