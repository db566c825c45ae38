"""Print the benchmark's tables, and exit 1 if a target is missed."""

import argparse
import os
import platform
import sys
from importlib.metadata import version

from tests.benchmark import tables
from tests.benchmark.targets import GROUPS, Bench
from tests.support import toolchain

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.benchmark", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; the default is all")
    names = parser.parse_args().groups or GROUPS
    if unknown := [name for name in names if name not in GROUPS]:
        parser.error(f"there is no group {unknown[0]}; the groups are {', '.join(GROUPS)}")
    bench = Bench()
    verdicts = [verdict for name in names for verdict in GROUPS[name](bench)]
    print(tables.verdicts(verdicts), tables.costs(bench.costs), sep="\n\n", end="\n\n")
    print(
        f"{os.cpu_count()} cores, {platform.system()} on {platform.machine()}, Python {platform.python_version()}, "
        f"boto3 {version('boto3')}, Terraform {toolchain.TERRAFORM}, AWS provider {toolchain.AWS_PROVIDER}."
    )
    sys.exit(1 if any(verdict.met is False for verdict in verdicts) else 0)
