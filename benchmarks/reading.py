"""CPU time of ``md.read_table`` up to a million rows, beside ``pandas.read_csv`` on the same data.

It also times xlsx under release 1's rules, and measures peak memory as files grow.
Run ``python -m benchmarks.reading [--rows N] [--repeats N]``.
"""

import argparse
import gzip
import resource
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import metadask as md

WIDE = (200, 20_000)
MOST_XLSX_ROWS = 10_000

# A fresh process, since a peak never falls. The process of a workbook's reader has a hard limit.
PEAK = """
import sys, warnings
from metadask import read_table
from benchmarks.reading import kibibytes_used
warnings.simplefilter("ignore")
print(kibibytes_used(lambda: read_table(sys.argv[1], "label")))
"""


def numeric(n_rows: int, n_columns: int = 20) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, n_columns)).round(4)).add_prefix("x")
    return frame.assign(label=rng.choice(["yes", "no"], n_rows))


def mixed(n_rows: int) -> pd.DataFrame:
    """Like a census: eight measurements with gaps, six counts and six categories."""
    rng = np.random.default_rng(0)
    words = [f"group-{number}" for number in range(12)]
    return pd.DataFrame(
        {
            **{f"x{j}": _with_gaps(rng.normal(size=n_rows).round(4), rng) for j in range(8)},
            **{f"n{j}": rng.integers(100, size=n_rows) for j in range(6)},
            **{f"c{j}": rng.choice(words, n_rows) for j in range(6)},
            "label": rng.choice(["yes", "no"], n_rows),
        }
    )


def _with_gaps(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(len(values)) < 0.02, np.nan, values)


def as_arff(frame: pd.DataFrame, csv: bytes) -> bytes:
    lines = ["@relation benchmark"]
    for name, column in frame.items():
        is_number = column.dtype.kind in "if"
        kind = "numeric" if is_number else "{" + ",".join(column.unique()) + "}"
        lines.append(f"@attribute {name} {kind}")
    return "\n".join([*lines, "@data", ""]).encode() + csv.partition(b"\n")[2].replace(b"NA", b"?")


def saved(frame: pd.DataFrame, folder: Path) -> dict[str, Path]:
    """The frame in each format, CSV first."""
    csv = frame.to_csv(index=False, na_rep="NA").encode()
    contents = {
        "CSV": csv,
        "CSV, padded, CRLF": csv.replace(b",", b", ").replace(b"\n", b"\r\n"),
        "CSV, decimal commas": csv.replace(b",", b";").replace(b".", b","),
        "CSV, gzipped": gzip.compress(csv, compresslevel=1),
        "aligned with blanks": csv.replace(b",", b"  "),
        "ARFF": as_arff(frame, csv),
        "Parquet": frame.to_parquet(),
    }
    paths = {form: folder / f"{number}.data" for number, form in enumerate(contents)}
    for form, content in contents.items():
        paths[form].write_bytes(content)
    if len(frame) <= MOST_XLSX_ROWS and frame.shape[1] < 100:
        paths["xlsx"] = folder / "table.xlsx"
        frame.to_excel(paths["xlsx"], index=False)
    return paths


def seconds(call: Callable[[], object], repeats: int) -> float:
    """The least CPU time, which counts every thread and the readers' own processes."""
    times = []
    for _ in range(repeats):
        start = _processor_time()
        call()
        times.append(_processor_time() - start)
    return min(times)


def _processor_time() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def kibibytes_used(call: Callable[[], object]) -> int:
    """How far the call raises the peak of this process's memory. For Linux."""

    def peak() -> int:
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

    before = peak()
    call()
    return peak() - before


def report_memory(n_rows: int) -> None:
    """Under linear growth, each further MiB of file costs the same."""
    print("\nPeak memory in MiB, at one, two and four times the rows")
    writers = {"CSV": pd.DataFrame.to_csv, "Parquet": pd.DataFrame.to_parquet}
    for form, write in (writers | {"xlsx": pd.DataFrame.to_excel}).items():
        least = n_rows // (100 if form == "xlsx" else 10)
        figures = []
        for frame in (mixed(least * times) for times in (1, 2, 4)):
            with tempfile.TemporaryDirectory() as folder:
                write(frame, path := Path(folder, f"table.{form.lower()}"), index=False)
                used = int(subprocess.check_output([sys.executable, "-c", PEAK, path]))
                figures.append(f"{used / 2**10:6.0f} for {path.stat().st_size / 2**20:5.1f}")
        print(f"  {form:10}{','.join(figures)}")


def report(name: str, frame: pd.DataFrame, repeats: int) -> None:
    print(f"\n{name}, {len(frame):,} rows of {frame.shape[1]:,} columns")
    with tempfile.TemporaryDirectory() as folder:
        paths = saved(frame, Path(folder))
        baseline = seconds(partial(pd.read_csv, paths["CSV"]), repeats)
        print(f"  {'pandas on the CSV':22}{baseline:8.3f} s")
        for form, path in paths.items():
            taken = seconds(partial(md.read_table, path, target="label"), repeats)
            each = 1e9 * taken / frame.size
            print(f"  {form:22}{taken:8.3f} s{each:8.0f} ns a cell{taken / baseline:7.1f} x pandas")
            if form == "xlsx":
                old = seconds(partial(md.read_table, path, target="label", release_1=True), repeats)
                print(f"  {'xlsx, as in release 1':22}{old:8.3f} s{old / taken:8.1f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the largest table")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore", md.MetadaskWarning)
    for n_rows in (options.rows // 100, options.rows // 10, options.rows):
        report("Mixed", mixed(n_rows), options.repeats)
    report("Numeric", numeric(options.rows // 10), options.repeats)
    report("Wide", numeric(*WIDE), options.repeats)
    report_memory(options.rows)


if __name__ == "__main__":
    main()
