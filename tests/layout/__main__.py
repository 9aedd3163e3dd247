"""Prints each crate's size and cycles. Usage: python -m tests.layout [CRATE...]"""

import sys

from tests.layout.crates import CRATES, MAX_CODE_LINES, code_lines, roots
from tests.layout.modules import ModuleGraph

if unknown := set(sys.argv[1:]) - set(CRATES):
    sys.exit(f"There is no crate {min(unknown)}. The crates are: {', '.join(CRATES)}.")

failed = False
for crate in sys.argv[1:] or CRATES:
    lines = code_lines(crate)
    print(f"{crate:<12}{lines:>7,} lines", *["(too many)"] * (lines > MAX_CODE_LINES))
    failed |= lines > MAX_CODE_LINES
    for graph in map(ModuleGraph, roots(crate)):
        for cycle in graph.cycles():
            failed = True
            print(f"  cycle: {', '.join(cycle)}", *graph.explain(cycle), sep="\n    ")
sys.exit(failed)
