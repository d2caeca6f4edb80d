"""The one error and the one warning that speak to the user."""

import contextlib
import warnings
from pathlib import Path
from sys import _getframe

# A context manager that decorates one of our functions puts its own frame above it.
_OUR_CODE = str(Path(__file__).parents[1]), contextlib.__file__


class MetadaskError(ValueError):
    """Something that the user can put right. The message says what and how.

    Examples
    --------
    >>> try:
    ...     md.Study("bananna", ["lda"])
    ... except md.MetadaskError as error:
    ...     print("Did you mean 'banana'" in str(error))
    True
    """


class MetadaskWarning(UserWarning):
    """Something that the user should know about, although the work goes on.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=md.MetadaskWarning):
    ...     md.measures.measure([[0.0], [1.0]], ["a", "b"], "correlation")
    Traceback (most recent call last):
    metadask.common.errors.MetadaskWarning: Undefined, and so NaN: correlation, because ...
    """


def warn(message: str, category: type[MetadaskWarning] = MetadaskWarning) -> None:
    """Warn at the line of the user's code that led here."""
    level, frame = 1, _getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_OUR_CODE):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
