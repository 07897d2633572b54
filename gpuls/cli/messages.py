"""What counts as a user's mistake, and how one is told."""

import sys

MISTAKES = (ValueError, TypeError, OSError, MemoryError)
MISTAKE_STATUS = 2


def report_mistake(problem: object) -> None:
    text = " ".join(str(problem).splitlines()) or type(problem).__name__
    print(f"gpuls: {text}", file=sys.stderr)
