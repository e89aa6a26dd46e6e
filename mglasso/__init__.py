"""The Multiplicative Graphical Lasso: one network for several groups, with their own strengths."""

import lazy_loader

# Names load on first use, so that `mglasso --help` waits for neither Numba nor scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.2.0"
