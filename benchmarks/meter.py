"""`python meter.py COMMAND...` runs a command, then prints its seconds and its peak resident bytes.

Linux counts a parent's memory at the fork in its child's peak. So a command is metered from this
small process, and not from a benchmark that has loaded Arrow and DuckDB.
"""

import resource
import subprocess
import sys
import time


def main() -> None:
    start = time.perf_counter()
    done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
    elapsed = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(f"exit {done.returncode}: {done.stderr}")
    unit = 1 if sys.platform == "darwin" else 1024
    print(elapsed, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit)


if __name__ == "__main__":
    main()
