"""Differences between stores that need not be conflicts, but that the user should know of."""

from collections import defaultdict
from collections.abc import Sequence

from metadask.common.errors import warn
from metadask.common.wording import listed
from metadask.store.inputs import InputStore
from metadask.store.layout import Layout


def warn_of_differences(inputs: Sequence[InputStore], union: Layout) -> None:
    _warn_of_versions(inputs)
    _warn_of_twins(inputs, union)
    _warn_of_positives(inputs, union)


def _warn_of_versions(inputs: Sequence[InputStore]) -> None:
    for name in ("python", "scikit-learn"):
        found = {each.manifest.versions.get(name): each for each in reversed(inputs)}
        if len(found) > 1:
            stores = ", ".join(f"{version} for {store}" for version, store in found.items())
            warn(f"The stores were begun with different versions of {name}: {stores}.")


def _warn_of_twins(inputs: Sequence[InputStore], layout: Layout) -> None:
    """A file's name depends on the files beside it, so two machines may name a table apart."""
    by_contents = defaultdict(list)
    for name, about in layout.series.items():
        if about and "family" in about:
            by_contents[about["contents"]].append(name)
    for names in by_contents.values():
        is_new = not any(each.draws.keys() >= set(names) for each in inputs)
        if is_new and len({layout.series[name]["family"] for name in names}) > 1:
            warn(
                f"The tables {listed(names)} have the same contents, and count as unrelated, so "
                "an evaluation may train on one and test on another. Keep one, and remove the "
                "rest with `metadask drop`."
            )


def _warn_of_positives(inputs: Sequence[InputStore], layout: Layout) -> None:
    """Release 1 recorded no positive class. It took 1, and gave no score for text labels."""
    positives = layout.facts.get("positive", {})
    others = {name for name, label in positives.items() if label != 1 and type(label) is not str}
    for each in (each for each in inputs if each.manifest.release_1):
        unrecorded = each.draws.keys() - each.manifest.facts.get("positive", {}).keys()
        if "scorer" in each.manifest.dims and (names := sorted(others & unrecorded)):
            warn(
                f"{each} is from release 1, whose scores take 1 for the positive class. Another "
                f"store takes another class in {listed(names)}, so scores such as F1 are not "
                "comparable between the two."
            )
