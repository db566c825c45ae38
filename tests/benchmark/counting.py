"""The `reconciler` command, which also appends a byte to the file `PARSES` for each state that it parses."""

import os
import sys
from pathlib import Path

from reconciler.cli import main
from reconciler.state import parse


def counted(data, parse_json=parse.parse_json):
    with Path(os.environ["PARSES"]).open("a") as file:
        file.write(".")
    return parse_json(data)


parse.parse_json = counted
sys.exit(main())
