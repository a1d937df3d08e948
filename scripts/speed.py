#!/usr/bin/env python3
"""Runs `design` on models, and prints its time and memory as Markdown."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple


class Run(NamedTuple):
    """One run of the program."""

    output: bytes
    seconds: float
    megabytes: float


def run(command: list[str]) -> Run:
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    # Status 1 is a design with errors, which is still a design.
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"failed: {' '.join(command)}")
    return Run(output, time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--program", default="nosql-model")
    parser.add_argument("--target", help="one target; by default all at once")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()

    print("| Model | Median ms | Peak MB |\n|---|---|---|")
    for model in arguments.models:
        command = [arguments.program, "design", model, "--format", "json"]
        command += ["--target", arguments.target] if arguments.target else []
        runs = [run(command) for _ in range(arguments.runs)]
        if len({one.output for one in runs}) > 1:
            sys.exit(f"{model} gave different designs")
        printed = json.loads(runs[0].output)
        designs = [printed] if arguments.target else printed["designs"]
        milliseconds = 1000 * statistics.median(one.seconds for one in runs)
        peak = max(one.megabytes for one in runs)
        name = designs[0]["model"]
        print(f"| {name} | {milliseconds:.0f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
