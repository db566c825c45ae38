import itertools

import psutil
import pytest

from tests.support import builders as b
from tests.support.daemon import eventually

# The daemon collects garbage about every 350 cycles, and its memory rises until it has held that much once.
WARM, CYCLES = 500, 1000


@pytest.mark.slow
def test_a_thousand_cycles_with_faults_leave_memory_threads_and_files_flat(site):
    b.write(site.folder, b.state(b.instance("web", b.OLD), b.record("api", b.OLD, depends=["aws_instance.web"])))
    site.aws.put(b.live_instance("web", b.NEW))
    cycles = itertools.count()

    def misbehave(call):
        if call.action != "GetCallerIdentity":
            return
        number = next(cycles)
        if number % 7 == 0:
            site.aws.fail(*[("InternalError", 500), ("UnauthorizedOperation", 403)][number % 2], times=1)
        if number % 20 == 0:  # the incident opens and resolves, so the sinks stay busy
            site.aws.put(b.live_instance("web", b.OLD if number % 40 else b.NEW))
            site.receiver.reply([500, 429, 400][number % 3], headers={"Retry-After": "0"})

    site.aws.on_call = misbehave
    site.settings |= {
        "schedule": {"every": "20ms", "watch": "100ms"},
        "alerts": {"damping": "0s"},
        "ec2_calls_per_second": 10_000,
    }
    daemon = site.serve()
    process = psutil.Process(daemon.process.pid)

    def usage_after(count):
        eventually(lambda: site.aws.calls["GetCallerIdentity"] >= count, timeout=600)
        # The least of several looks, since a cycle in progress holds a few threads and sockets.
        looks = [(process.memory_info().rss, process.num_threads(), process.num_fds()) for _ in range(200)]
        return [min(values) for values in zip(*looks, strict=True)]

    (memory, threads, files), (later_memory, later_threads, later_files) = usage_after(WARM), usage_after(CYCLES)
    print(f"{memory >> 20} -> {later_memory >> 20} MiB, {threads} -> {later_threads} threads")
    print(f"{files} -> {later_files} files")
    assert later_memory - memory < 5 * 2**20
    assert later_threads <= threads + 2
    assert later_files <= files + 3
    assert daemon.metric("cycles_total", result="error") > 100
    assert site.pages.count("trigger") > 15
    assert daemon.stop() == 0
    assert "internal error" not in daemon.log.read_text()
