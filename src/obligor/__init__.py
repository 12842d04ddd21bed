"""From a lender's loan tape to a default-probability model that holds on new loans."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from obligor.base.errors import InputError
from obligor.base.version import __version__

if TYPE_CHECKING:
    from obligor.api.audit import audit
    from obligor.api.catalogue import list_models
    from obligor.api.demo import demo
    from obligor.api.export import export
    from obligor.api.monitoring import monitor
    from obligor.api.scoring import load, score
    from obligor.api.serving import serve
    from obligor.api.simulation import simulate
    from obligor.api.study import study
    from obligor.api.training import train
    from obligor.api.validation import validate

__all__ = [
    "InputError",
    "__version__",
    "audit",
    "demo",
    "export",
    "list_models",
    "load",
    "monitor",
    "score",
    "serve",
    "simulate",
    "study",
    "train",
    "validate",
]

# Each function is imported on first use, so that scoring never loads what training needs.
_HOMES = {
    "audit": "audit",
    "demo": "demo",
    "export": "export",
    "list_models": "catalogue",
    "load": "scoring",
    "monitor": "monitoring",
    "score": "scoring",
    "serve": "serving",
    "simulate": "simulation",
    "study": "study",
    "train": "training",
    "validate": "validation",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'obligor' has no attribute {name!r}")
    return getattr(import_module(f"obligor.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
