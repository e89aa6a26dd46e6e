from mglasso.sources.geo import geo_format, read_series

__all__ = ["geo_format", "read_series"]
