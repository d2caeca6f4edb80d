"""When the user's modules last changed, so that no process goes on with code that is older."""

import os
import site
import sys
from contextlib import suppress
from inspect import getattr_static
from pathlib import Path

_INSTALLED = tuple(
    os.path.join(folder, "")
    for folder in (
        os.path.dirname(os.__file__),
        *site.getsitepackages(),
        site.getusersitepackages(),
        str(Path(__file__).parents[1]),
    )
)


def last_edit() -> float:
    """The latest modification time among imported files that are not installed packages."""
    latest = 0.0
    for module in list(sys.modules.values()):
        file = getattr_static(module, "__file__", None)  # A lazy module stays unloaded.
        if isinstance(file, str) and not file.startswith(_INSTALLED):
            with suppress(OSError):
                latest = max(latest, os.path.getmtime(file))
    return latest
