"""The clocks that the benchmarks share."""

import os
import subprocess
import sys
import time

# As an installed package runs: with its bytecode kept.
ENVIRONMENT = {name: x for name, x in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def timed(function, *arguments):
    """Return a result and its CPU time, that of child processes included."""

    def clock():
        return time.process_time() + sum(os.times()[2:4])

    start = clock()
    return function(*arguments), clock() - start


def measured(*arguments):
    """Run Python, and return its wall time, its CPU time and its peak memory in MB."""
    # A child's peak counts that of its parent, so a small process stands between.
    starter = (
        "import os, subprocess, sys, resource;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(sum(os.times()[2:4]), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-Sc", starter, sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    cpu, kilobytes = map(float, done.stdout.split())
    return time.perf_counter() - start, cpu, kilobytes / 1024
