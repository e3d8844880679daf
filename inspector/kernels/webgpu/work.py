"""How much work one submission may hold. A system resets a GPU that is too long over one: Windows, after 2 s.

Work is counted in steps. A step is about one turn of a loop: two loads that miss the cache, or 640 instructions.
"""

import re

# Take a weak integrated GPU to move 10 GB and run 50 billion instructions a second. Two cache lines of 64 bytes then
# take 13 ns, and so do 640 instructions. That is 0.43 s for a submission in which no load finds its line cached.
# A workgroup counts in full, so one that runs alone has 64 x 13 ns a step, which covers the latency of a load.
STEPS_PER_SUBMISSION = 1 << 25

# What an element takes beside the loops that its kernel counts: its indices, loads and arithmetic, and the short
# loops. The longest of those is the power of 64-bit integers, with 64 turns of under 80 instructions.
STEPS_PER_ELEMENT = 8

_LOOP = re.compile(r"\b(for|while|loop)\b")


def uncounted_loops(source: str) -> list[str]:
    """The lines that open a loop, but for those whose comment says that it is `short`, as in `// short: 5 turns`."""
    lines = (line.partition("//") for line in source.splitlines())
    return [code.strip() for code, _, comment in lines if _LOOP.search(code) and not comment.startswith(" short:")]
