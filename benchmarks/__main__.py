"""Runs gpuls beside its peers. Exits 1 if a target is missed."""

import argparse
import json
import os
import platform
import re
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from benchmarks import accuracy, cpu, optimality
from benchmarks.report import Report
from gpuls import BackendError
from gpuls.backends import get_backend

PARTS = ("accuracy", "cpu", "gpu")


def processor():
    details = Path("/proc/cpuinfo")
    named = details.exists() and re.search(r"model name\s*: (.*)", details.read_text())
    return f"{named[1] if named else platform.processor()}, {os.cpu_count()} cores"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--data", type=Path, help="a folder that holds nuclei-dsb2018")
    parser.add_argument("--json", type=Path, help="also write every row here")
    options = parser.parse_args()

    try:
        card = get_backend("cuda").describe()
    except BackendError:
        card = None
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-image"))
    hardware = f"{processor()}; {card or 'no GPU'}; Python {platform.python_version()}, {libraries}"
    print(hardware)
    report = Report()
    if "accuracy" in options.only:
        accuracy.run(report, options.data)
        if find_spec("maxflow"):
            optimality.run(report)
    if "cpu" in options.only:
        cpu.run(report)
    if "gpu" in options.only and card:
        from benchmarks import gpu

        gpu.run(report, card)
    if options.json:
        options.json.write_text(json.dumps({"hardware": hardware, "rows": report.rows}, indent=1))
    print("".join(f"\nMissed: {miss}" for miss in report.missed))
    return bool(report.missed)


sys.exit(main())
