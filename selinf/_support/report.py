"""The printed and HTML forms of a result: a title, a few lines of notes and a table."""

import html
import textwrap
from typing import TYPE_CHECKING, Any

from selinf._support.version import __version__

if TYPE_CHECKING:
    import pandas as pd

_WIDTH = 100
_MOST_ROWS, _ROWS_SHOWN = 1000, 20
# Notebooks would otherwise typeset whatever lies between two dollar signs.
NO_MATH = "tex2jax_ignore mathjax_ignore"


def number(value: float) -> str:
    """Write a number for a table."""
    return f"{value:.4g}"


def _layout(table: pd.DataFrame) -> dict[str, Any]:
    long = len(table) > _MOST_ROWS
    shown = _ROWS_SHOWN if long else None
    return {"float_format": number, "max_rows": shown, "show_dimensions": long}


class Report:
    """Gives ``print`` and notebooks the same view of a result."""

    version = __version__

    def _report(self) -> tuple[str, list[str], list[pd.DataFrame]]:
        """Return the title, the notes and the tables."""
        raise NotImplementedError

    def _signed_report(self) -> tuple[str, list[str], list[pd.DataFrame]]:
        title, notes, tables = self._report()
        return title, [*notes, f"Made with selinf {self.version}."], tables

    def __repr__(self) -> str:
        title, notes, tables = self._signed_report()
        lines = [textwrap.fill(note, _WIDTH, subsequent_indent="  ") for note in notes]
        blocks = [table.to_string(**_layout(table)) for table in tables]
        return "\n\n".join(["\n".join([title, *lines]), *blocks])

    def _repr_html_(self) -> str:
        title, notes, tables = self._signed_report()
        items = "".join(f"<li>{html.escape(note)}</li>" for note in notes)
        blocks = "".join(table.to_html(border=0, **_layout(table)) for table in tables)
        heading = f"<strong>{html.escape(title)}</strong>"
        return f'<div class="{NO_MATH}">{heading}<ul>{items}</ul>{blocks}</div>'
