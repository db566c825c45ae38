"""Print the benchmark's tables, and exit 1 if a target is missed."""

import os
import platform
import sys
from importlib.metadata import version

from tests.benchmark import tables
from tests.benchmark.targets import Bench
from tests.support import toolchain

if __name__ == "__main__":
    bench = Bench()
    verdicts = bench.verdicts()
    print(tables.verdicts(verdicts), tables.costs(bench.costs), sep="\n\n", end="\n\n")
    print(
        f"{os.cpu_count()} cores, {platform.system()} on {platform.machine()}, Python {platform.python_version()}, "
        f"boto3 {version('boto3')}, Terraform {toolchain.TERRAFORM}, AWS provider {toolchain.AWS_PROVIDER}."
    )
    sys.exit(0 if all(verdict.met for verdict in verdicts) else 1)
