#!/usr/bin/env python3
"""Runs `verify` on many models, and prints the errors of its estimates as Markdown.

It needs a `nosql-model` with the drivers, and the running servers of `scripts/engines`.
"""

import argparse
import json
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

TARGETS = ["mongo", "dynamo", "cassandra", "redis"]
ENGINES = Path(__file__).with_name("engines")


class Error(NamedTuple):
    """One estimate's relative error."""

    place: str
    error: float
    tolerance: float


def verify(program: str, model: str, target: str, flags: list[str]) -> Any:
    """The report of one run. A model that asks for shards gets the sharded server."""
    problem = ""
    for server in [target, "mongo-sharded"] if target == "mongo" else [target]:
        url = subprocess.run(
            [ENGINES, "url", server], capture_output=True, text=True, check=False
        )
        command = [program, "verify", model, "--target", target, "--format", "json"]
        command += ["--url", url.stdout.strip(), *flags]
        command += ["--records", "1", "--rounds", "1"]
        run = url
        if url.returncode == 0:
            run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode == 0:
            return json.loads(run.stdout)
        problem += run.stdout + run.stderr
    print(f"{model} is left out on {target}:\n{problem}", file=sys.stderr)
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--program", default="nosql-model")
    parser.add_argument("--target", action="append", choices=TARGETS)
    parser.add_argument("--sample", type=int, default=4000)
    parser.add_argument("--seed", help="by default, that of `verify`")
    arguments = parser.parse_args()
    flags = ["--sample", str(arguments.sample)]
    flags += ["--seed", arguments.seed] if arguments.seed else []

    errors: dict[tuple[str, str], list[Error]] = defaultdict(list)
    failed = False
    for target in arguments.target or TARGETS:
        for model in arguments.models:
            report = verify(arguments.program, model, target, flags)
            if report is None:
                failed = True
                continue
            for note in report["unmeasured"]:
                print(f"{report['model']} on {target}: {note}", file=sys.stderr)
            for row in report["estimates"]:
                place = f"{report['model']} `{row['subject']}`"
                error = Error(place, row["error"], row["tolerance"])
                errors[target, row["quantity"]].append(error)

    print("| Engine | Quantity | Target | Figures | Median | Worst | Outside |")
    print("|---|---|---|---|---|---|---|")
    misses = []
    for (target, quantity), found in errors.items():
        found.sort(key=lambda one: -abs(one.error))
        outside = [one for one in found if abs(one.error) > one.tolerance]
        median = statistics.median(abs(one.error) for one in found)
        print(
            f"| {target} | `{quantity}` | {found[0].tolerance:.0%} | {len(found)} "
            f"| {median:.1%} | {found[0].error:+.1%} | {len(outside)} |"
        )
        if outside:
            listed = ", ".join(f"{one.place} {one.error:+.0%}" for one in outside)
            misses.append(f"- {target}, `{quantity}`: {listed}")
    print("", *misses, sep="\n")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
