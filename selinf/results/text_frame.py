"""A data frame whose text is never read as markup."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from selinf._support.report import NO_MATH, number

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # At the start of a row, these would be read as arguments of the line break before it.
    | {sign: f"{{{sign}}}" for sign in "[*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\n": " ",
        "\r": " ",
    }
)


def _latex(value: Any) -> Any:
    return value.translate(_LATEX) if isinstance(value, str) else value


class TextFrame(pd.DataFrame):  # type: ignore[misc]
    """Exports with its text escaped, four significant digits, and blanks for missing numbers."""

    @property
    def _constructor(self) -> type[TextFrame]:
        return TextFrame

    def to_html(self, buf: Any = None, **options: Any) -> Any:
        defaults = {"na_rep": "", "float_format": number, "classes": NO_MATH}
        return super().to_html(buf, **defaults | options)

    def _repr_html_(self) -> str:
        return self.to_html(max_rows=pd.get_option("display.max_rows"), border=0)

    def to_latex(self, buf: Any = None, *, escape: bool | None = True, **options: Any) -> Any:
        options = {"na_rep": "", "float_format": number, "multirow": False} | options
        frame = pd.DataFrame(self)
        # pandas's own escaping leaves out <, >, | and [, which are common in the names of levels.
        if escape is not False:
            if (columns := options.pop("columns", None)) is not None:
                frame = frame.loc[:, columns]
            if isinstance(formatters := options.get("formatters"), Mapping):
                options["formatters"] = {_latex(name): way for name, way in formatters.items()}
            frame = frame.map(_latex).rename(index=_latex, columns=_latex)
            frame = frame.rename_axis(index=_latex, columns=_latex)
        return frame.to_latex(buf, escape=False, **options)
