"""``metadask status``"""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import click

from metadask.cli.output import json_option, print_json, print_lines


@click.command()
@click.argument("store")
@json_option
def status(store: str, as_json: bool) -> None:
    """Show how far a study has come, and what has failed. Safe while it runs."""
    from metadask.store import read_status

    state = read_status(store)
    if as_json:
        print_json(state)
    else:
        print_lines(_lines(state))


def _lines(state: dict[str, Any]) -> Iterator[str]:
    import pandas as pd

    from metadask.store import route_lines, size_names, summarise_failures

    sizes = ", ".join(size_names(state["n_train"], state["definition"]))
    yield (
        f"{state['store']}: a {state['kind']} study of {state['n_datasets']:,} datasets, "
        f"n_train {sizes}, repeats {state['repeats']}"
    )
    total = sum(state["cells"].values())
    done = total - state["cells"]["pending"]
    yield f"{done:,} of {total:,} cells done ({100 * done // max(total, 1)}%). {_activity(state)}"
    shown = [name for name, cells in state["cells"].items() if cells or name in ("ok", "pending")]
    yield ""
    units = pd.DataFrame(state["units"], columns=["axis", "name", *shown])
    yield units.sort_values("axis", kind="stable").to_string(index=False)
    if state["routes"]:
        yield ""
        yield from route_lines(state["routes"])
    if state["failures"]:
        yield ""
        yield summarise_failures(pd.DataFrame(state["failures"]), state["definition"])


def _activity(state: dict[str, Any]) -> str:
    running = state["running"]
    if state["damage"]:
        return "Damaged: run `metadask verify` on the store, then the study again."
    if state["complete"]:
        faults = sum(state["cells"][name] for name in ("failed", "timed_out", "crashed"))
        return f"Complete, but {faults:,} of them went wrong." if faults else "Complete."
    if state["error"]:
        return f"Stopped by an error: {state['error']}"
    if not running and state["detached"]:
        return "Handed to a cluster, where it waits for a worker, unless that cluster has gone."
    if not running:
        return "Not running; run the study again to go on."
    return _speed(running)


def _speed(running: dict[str, Any]) -> str:
    paused = f" Paused for lack of memory: {running['paused']}." if running["paused"] else ""
    if not running["workers"]:
        return f"Waiting for workers.{paused}"
    workers = f"{running['workers']} worker{'s' * (running['workers'] > 1)}"
    if not running["done"]:
        return f"Starting on {workers}.{paused}"
    seconds = running["seconds_left"]
    left = "" if seconds is None else f", {timedelta(seconds=round(seconds))} left"
    return f"Running on {workers}: {running['rate']:,.1f} cells/s{left}.{paused}"
