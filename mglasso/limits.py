"""How large a problem may be."""

from pathlib import Path

import psutil

from mglasso.errors import InputError

MAX_VARIABLES = 20_000
_FEWER = "Choose fewer variables."
_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")  # a container's, which psutil does not see


def fit_bytes(variables: int, groups: int) -> int:
    """About the most memory that a default fit holds at once."""
    return 8 * (5 * groups + 2) * variables**2


def check_size(variables: int, groups: int, remedy: str = _FEWER) -> None:
    """Refuse more variables than any fit takes."""
    if variables > MAX_VARIABLES:
        need = _need(variables, groups)
        raise InputError(f"{need}, and the limit is {MAX_VARIABLES:,} variables. {remedy}")


def check_memory(variables: int, groups: int, remedy: str = _FEWER) -> None:
    """Refuse a fit that this machine could not hold."""
    check_size(variables, groups, remedy)
    # Asking the system would cost a small fit more than its arithmetic.
    if (needed := fit_bytes(variables, groups)) > 1e8 and needed > (memory := free_memory()):
        need = _need(variables, groups)
        raise InputError(f"{need}, and only {memory / 1e9:,.1f} GB are free. {remedy}")


def _need(variables: int, groups: int) -> str:
    return (
        f"{variables:,} variables in {groups} group{'s' * (groups > 1)} would need about "
        f"{fit_bytes(variables, groups) / 1e9:,.1f} GB of memory"
    )


def free_memory() -> int:
    """The bytes that this process could still get."""
    limit = _CGROUP_LIMIT.read_text().strip() if _CGROUP_LIMIT.exists() else "max"
    free = psutil.virtual_memory().available
    return min(free, int(limit)) if limit.isdecimal() else free
