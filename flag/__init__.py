"""Synthetic protected groups for interaction logs, and fairness statistics that hold up.

Each command is a function of the same name::

    import flag

    result = flag.assign("ratings.csv", alpha=0.23, beta=0.34)
    result.labels  # one row a user
    result.log  # the log, with a flag_group column
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from flag.errors import DataError, FlagError, InfeasibleError, UsageError

if TYPE_CHECKING:
    from flag.api.assignment import assign
    from flag.api.attachment import attach
    from flag.api.calibration import calibrate
    from flag.api.feasibility import check
    from flag.api.fitting import fit
    from flag.api.sweeps import sweep

__version__ = "0.1.0"

__all__ = [
    "DataError",
    "FlagError",
    "InfeasibleError",
    "UsageError",
    "assign",
    "attach",
    "calibrate",
    "check",
    "fit",
    "sweep",
]

# Verbs load on first use, so that importing the package loads no numeric library.
_MODULES = {
    "assign": "assignment",
    "attach": "attachment",
    "calibrate": "calibration",
    "check": "feasibility",
    "fit": "fitting",
    "sweep": "sweeps",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'flag' has no attribute {name!r}")
        return getattr(import_module(f"flag.api.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
