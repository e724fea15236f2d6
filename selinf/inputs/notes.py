"""What was done to the data: a sentence for each kind of thing, and the lists behind them."""

from collections.abc import Iterable
from typing import Any


class Notes:
    """Collects sentences for the summary, and by kind the full list that each one shortens."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.details: dict[str, Any] = {}

    def add(self, line: str, **details: Any) -> None:
        """Record a sentence, with its full list under the name of its kind."""
        self.lines.append(line)
        self.details |= details


def first_few(parts: Iterable[str], most: int = 5) -> str:
    """Join the first few phrases, and count the rest."""
    parts = list(parts)
    return ", ".join(parts[:most]) + (f" and {len(parts) - most} more" if len(parts) > most else "")


def count_of(count: Any, noun: str = "row") -> str:
    """Say "1 row" or "2 rows"."""
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
