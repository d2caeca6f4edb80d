"""The versions of Python and the libraries that compute a cell, which all processes must share."""

import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from metadask.common.errors import warn

BINDING = ("metadask", "python", "scikit-learn")
"""Code and estimators travel as pickles, which hold for one version of these."""
ADVISED = ("numba", "numpy", "pandas", "scipy")
"""Another version of these may change a result's last digits."""

Versions = Mapping[str, str]


@cache
def versions_here() -> Versions:
    libraries = {name: _version_of(name) for name in (*BINDING, *ADVISED)}
    return libraries | {"python": "{}.{}".format(*sys.version_info)}


def differences(found: Versions, wanted: Versions, names: Collection[str]) -> str | None:
    """How a process of the cluster differs from the client, if it does."""
    parts = [
        f"{_shown(name)} {found[name]}, and the client {wanted[name]}"
        for name in names
        if found[name] != wanted[name]
    ]
    return f"has {'; '.join(parts)}" if parts else None


def warn_of_upgrade(stored: Versions) -> None:
    """Before cells are added to a store. It must stay usable, so this is no refusal."""
    here = versions_here()
    for name in ("python", "scikit-learn"):
        if stored.get(name, here[name]) != here[name]:
            warn(
                f"This store was begun with {_shown(name)} {stored[name]}, and its new cells will "
                f"come from {here[name]}. For results from one version only, use a new store."
            )


def _version_of(library: str) -> str:
    """What is loaded counts, as the installed files may have been upgraded since."""
    if module := sys.modules.get({"scikit-learn": "sklearn"}.get(library, library)):
        with suppress(AttributeError):  # Another thread is still importing it.
            return module.__version__
    try:
        return version(library)
    except PackageNotFoundError:
        return "missing"


def _shown(name: str) -> str:
    return "Python" if name == "python" else name
