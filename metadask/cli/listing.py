"""``metadask list``"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import click

from metadask.cli.output import json_option, print_json
from metadask.common.names import look_up


@click.command("list")
@click.argument("kind", required=False)
@json_option
def list_names(kind: str | None, as_json: bool) -> None:
    """List the universes, classifiers, measures, selectors and studies, or one KIND of them."""
    catalogue = _catalogue()
    if kind is not None:
        catalogue = {kind: look_up("kind", kind, catalogue)}
    if as_json:
        print_json(catalogue)
        return
    sections = []
    for heading, entries in catalogue.items():
        width = max(map(len, entries))
        lines = [f"  {name:{width}}  {about}" for name, about in entries.items()]
        sections.append("\n".join([heading.capitalize(), *lines]))
    click.echo("\n\n".join(sections))


def _catalogue() -> dict[str, dict[str, str]]:
    from metadask.analysis.selectors.registry import SELECTORS
    from metadask.classifiers import CLASSIFIERS
    from metadask.experiments import EXPERIMENTS
    from metadask.measures import MEASURES
    from metadask.universes.registry import UNIVERSES

    return {
        "universes": _summaries(UNIVERSES),
        "classifiers": _summaries({name: type(make()) for name, make in CLASSIFIERS.items()}),
        "measures": {name: f"[{m.group}] {m.description}" for name, m in MEASURES.items()},
        "selectors": _summaries(SELECTORS),
        "studies": _summaries(EXPERIMENTS),
    }


def _summaries(registry: Mapping[str, Callable[..., Any]]) -> dict[str, str]:
    return {name: (inspect.getdoc(item) or "").split("\n")[0] for name, item in registry.items()}
