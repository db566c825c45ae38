"""Run a command and write its wall time, CPU time and peak memory to a file.

A small process of its own, because a child's peak memory starts at its parent's.
"""

import os
import sys
import time

result, *command = sys.argv[1:]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
wall = time.perf_counter() - started
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
with open(result, "w") as file:  # noqa: PTH123
    print(wall, usage.ru_utime + usage.ru_stime, peak / 1e6, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
