"""Covariances in, precision matrices out. Nothing here knows of names, files or pandas."""
