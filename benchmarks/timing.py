"""Timing a call, and printing figures as the Markdown that the docs hold."""

import statistics
import time
from collections.abc import Callable, Sequence


def median_ms(work: Callable[[], object], tries: int = 7, reset: Callable[[], object] = lambda: None) -> str:
    """`reset` is called after each try, and is not timed."""
    taken = []
    for _ in range(tries):
        started = time.perf_counter()
        work()
        taken.append((time.perf_counter() - started) * 1000)
        reset()
    middle = statistics.median(taken)
    return f"{middle:,.{1 if middle < 10 else 0}f} ms"


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)
