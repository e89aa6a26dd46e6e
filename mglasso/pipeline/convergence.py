"""The mark on every table that rests on a fit that did not converge."""

from mglasso.network import Network


def warning_column(network: Network) -> dict[str, str]:
    """The name and content of a last column, or nothing if the fit converged."""
    if network.converged:
        return {}
    residual = f"KKT residual {network.kkt_residual:.1e}"
    return {"warning": f"The fit to all samples did not converge ({residual})."}
