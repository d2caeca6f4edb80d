"""The point study on a collection of tables: its CPU time, and the workers' peak memory.

Run it with ``python -m benchmarks.points --tables corpus/manifest.csv``. With ``--store
reproduced/points.zarr``, ``metadask reproduce points`` then finds the work done.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import metadask as md


def usage() -> tuple[float, float]:
    """This process's CPU seconds and its peak memory in MB, on Linux."""
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", default="bundled")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--store", type=Path, help="A new store to keep; by default none is kept.")
    options = parser.parse_args()
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder, md.connect(workers=options.workers) as client:
        store = options.store or Path(folder, "points.zarr")
        results = md.PointStudy(options.tables).run(store, client, progress=True)
        points, workers = int(results["n_points"].sum()), list(client.run(usage).values())
        disk = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
    print(f"{results.sizes['dataset']} tables, {points:,} points, {disk / 1e6:.0f} MB on disk")
    print(f"wall time: {(time.monotonic() - began) / 60:.1f} min")
    for name, (seconds, peak) in [("client", usage()), *(("worker", each) for each in workers)]:
        print(f"{name}: {seconds / 60:.1f} CPU-min, peak {peak:.0f} MB")


if __name__ == "__main__":
    main()
