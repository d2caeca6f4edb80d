"""The one error and the one warning that speak to the user."""

import warnings
from pathlib import Path
from sys import _getframe

_PACKAGE = str(Path(__file__).parents[1])


class MetadaskError(ValueError):
    """Something that the user can put right. The message says what and how."""


class MetadaskWarning(UserWarning):
    """Something that the user should know about, although the work goes on."""


def warn(message: str, category: type[MetadaskWarning] = MetadaskWarning) -> None:
    """Warn at the line of the user's code that led here."""
    level, frame = 1, _getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
