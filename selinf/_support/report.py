"""The printed and HTML forms of a result: a title, a few lines of notes and a table."""

import html
import textwrap
from typing import TYPE_CHECKING

from selinf._support.version import __version__

if TYPE_CHECKING:
    import pandas as pd

_WIDTH = 100


def _number(value: float) -> str:
    return f"{value:.4g}"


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
        blocks = [table.to_string(float_format=_number) for table in tables]
        return "\n\n".join(["\n".join([title, *lines]), *blocks])

    def _repr_html_(self) -> str:
        title, notes, tables = self._signed_report()
        items = "".join(f"<li>{html.escape(note)}</li>" for note in notes)
        blocks = "".join(table.to_html(float_format=_number, border=0) for table in tables)
        return f"<div><strong>{html.escape(title)}</strong><ul>{items}</ul>{blocks}</div>"
