"""Warning in advance that a computation will take a long time.

Work is counted in operations, not timed, so a call warns on every machine or on none.
"""

from itlbook._core.errors import warn
from itlbook._core.memory import require_memory

# Two cores of a server. Work that waits on memory or on Python is counted at the
# operations that would fill its time.
FLOPS_A_SECOND = 4e10
_PATIENCE = 300.0  # seconds


def warn_if_slow(flops: float, work: str, remedy: str) -> None:
    """Warn if `work` will take over five minutes, naming the quicker way."""
    if (seconds := flops / FLOPS_A_SECOND) > _PATIENCE:
        hours = seconds / 3600
        time = f"{hours:,.0f} hours" if hours >= 1.5 else f"{seconds / 60:.0f} minutes"
        warn(f"{work} may take about {time} on a small machine. {remedy}")


def check_cost(n_floats: float, flops: float, work: str, remedy: str) -> None:
    """Refuse `work` if it exceeds the memory budget, and warn if it is slow."""
    require_memory(n_floats, work, remedy)
    warn_if_slow(flops, work, remedy)
