"""Online Naive Bayes classifiers with river's interface, and a Kafka service around them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stream_nb.features.mail import MailFeatures as MailFeatures
    from stream_nb.features.text import TextFeatures as TextFeatures

# Names load on first use, so that commands which need no model start without numba.
_HOMES = {
    "MailFeatures": "features.mail",
    "TextFeatures": "features.text",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
