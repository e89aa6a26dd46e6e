from mglasso.sources.genes import Organism  # noqa: F401
