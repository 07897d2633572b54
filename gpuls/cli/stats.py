"""The table that --stats writes, as JSON or CSV."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from gpuls import Segmentation
from gpuls.cli.outputs import Job
from gpuls.io import atomic_output


def describe_run(job: Job, result: Segmentation, seconds: float) -> dict[str, Any]:
    """What is kept of one input's result once its arrays are gone."""
    return {
        "input": str(job.source),
        "output": str(job.mask),
        "backend": result.backend,
        "seconds": seconds,
        "iterations": int(result.iterations),
        "converged": bool(result.converged),
        "energy": float(result.energy),
        "settings": result.settings,
        "regions": [
            {
                "label": int(region.label),
                "size": int(region.size),
                "mean": region.mean.tolist(),
                "covariance": region.covariance.tolist(),
            }
            for region in result.regions
        ],
    }


def write_stats(path: Path, runs: list[dict[str, Any]]) -> None:
    is_json = path.suffix.lower() == ".json"
    text = json.dumps(runs, indent=2) + "\n" if is_json else _as_csv(runs)
    with atomic_output(path) as stream:
        stream.write(text.encode(errors="surrogateescape"))


def _as_csv(runs: list[dict[str, Any]]) -> str:
    rows = []
    for run in runs:
        for region in run["regions"]:
            row = {"input": run["input"], "label": region["label"], "size": region["size"]}
            for channel, mean in enumerate(region["mean"]):
                row[f"mean_{channel}"] = mean
                row[f"std_{channel}"] = max(region["covariance"][channel][channel], 0) ** 0.5
            rows.append(row)
    text = io.StringIO()
    columns = dict.fromkeys(column for row in rows for column in row)
    writer = csv.DictWriter(text, list(columns), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
