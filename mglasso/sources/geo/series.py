from mglasso.sources.geo import Series, SeveralPlatforms  # noqa: F401
