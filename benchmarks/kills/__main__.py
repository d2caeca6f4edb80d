"""Kill the client, a worker or the scheduler at random moments, and compare with a clean run.

Run it with ``python -m benchmarks.kills``, on Linux. One store grows throughout: each new client
asks for more datasets, and now and then for more of the other axes. Blocks are small, so that much
of the workers' time goes into saving. Moments are counted in processor time, which a busy machine
does not stretch, and processes are forked from one that has made the imports.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import xarray as xr

import metadask as md
from benchmarks.kills.site import FORK, Site, run_here, study
from metadask.store import Status, verify

VICTIMS = ("client", "worker", "scheduler")


def kill_at_random(site: Site, kills: int, rng: random.Random) -> Counter:
    counts: Counter = Counter()
    for number in range(kills):
        site.stage, victim = number / kills, rng.choice(VICTIMS)
        site.wait_for_moment(rng)
        process = rng.choice(site.workers) if victim == "worker" else getattr(site, victim)
        is_saving = site.is_saving([process] if victim == "worker" else None)
        process.kill()
        counts.update({(victim, "all"): 1, (victim, "saving"): is_saving})
        counts[victim, "growing"] += site.is_growing()
        process.join()
        print(f"\r{number + 1} kills, {site.n_datasets:,} datasets", end="", file=sys.stderr)
    print(file=sys.stderr)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    FORK.set_forkserver_preload(["benchmarks.kills.warm"])
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder) / "killed.zarr")
        try:
            counts = kill_at_random(site, options.kills, random.Random(options.seed))
            site.finish()
        finally:
            site.close()
        clean = run_here(study(site.n_datasets, 1.0), Path(folder) / "clean.zarr")
        xr.testing.assert_equal(md.open_results(site.store).load(), clean)
        if verify(site.store).damaged or (clean.status != Status.OK).any():
            raise SystemExit("The store is damaged or incomplete.")
    print("| Killed | Kills | During a save | During a growth |\n|---|---|---|---|")
    for victim in VICTIMS:
        figures = " | ".join(str(counts[victim, when]) for when in ("all", "saving", "growing"))
        print(f"| The {victim} | {figures} |")
    print(f"All {clean.status.size:,} classifier cells, and all else, equal a clean run's.")


if __name__ == "__main__":
    main()
