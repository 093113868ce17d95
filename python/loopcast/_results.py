"""Answers as tables, and how a notebook shows them."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._engine import Engine, Job
from ._errors import InputError
from ._keys import StrPath

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

Row: TypeAlias = dict[str, Any]
# So many rows and columns are shown.
_ROWS, _COLUMNS = 12, 9


class Table:
    """Rows that go through Arrow to pandas, Polars, DuckDB and the like."""

    def __init__(self, table: pyarrow.Table) -> None:
        self._table = table

    def to_arrow(self) -> pyarrow.Table:
        """The rows as an Arrow table."""
        return self._table

    def to_pandas(self) -> pandas.DataFrame:
        """The rows as a pandas frame. It needs pandas."""
        frame: pandas.DataFrame = self.to_arrow().to_pandas()
        return frame

    def to_polars(self) -> polars.DataFrame:
        """The rows as a Polars frame. It needs Polars."""
        import polars

        return polars.DataFrame(self.to_arrow())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def _preview(self) -> tuple[str, list[Row]]:
        """A line about the whole, and the first rows."""
        table = self.to_arrow()
        return f"{table.num_rows:,} rows", table.slice(0, _ROWS).to_pylist()

    def _picture(self) -> str:
        return ""

    def _cells(self) -> tuple[str, list[list[str]]]:
        def cell(value: object) -> str:
            return "-" if value is None else f"{value:.4g}" if type(value) is float else str(value)

        caption, rows = self._preview()
        plain = {key: None for row in rows for key, it in row.items() if _is_plain(it)}
        names = list(plain)[:_COLUMNS]
        return caption, [names, *([cell(row.get(name)) for name in names] for row in rows)]

    def __repr__(self) -> str:
        caption, cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join([caption, *("  ".join(map(str.rjust, row, widths)) for row in cells)])

    def _repr_html_(self) -> str:
        def line(tag: str, row: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(it)}</{tag}>" for it in row) + "</tr>"

        caption, (names, *rows) = self._cells()
        body = "".join(line("td", row) for row in rows)
        table = f"<table><thead>{line('th', names)}</thead><tbody>{body}</tbody></table>"
        return f"<p>{escape(caption)}</p>{self._picture()}{table}"


def _is_plain(value: object) -> bool:
    return value is not None and not isinstance(value, list | dict)


def table_of(rows: list[Row]) -> pyarrow.Table:
    import pyarrow

    def column(name: str) -> pyarrow.Array:
        values = [row.get(name) for row in rows]
        return pyarrow.array(values, "float64" if set(map(type, values)) == {type(None)} else None)

    return pyarrow.table({name: column(name) for name in {key: 0 for row in rows for key in row}})


@dataclass(frozen=True, repr=False)
class Page:
    """A self-contained HTML page with charts, which a notebook shows."""

    html: str

    def save(self, out: StrPath) -> None:
        """Writes it to a file."""
        Path(out).write_text(self.html, encoding="utf-8")

    def __repr__(self) -> str:
        return f"<Page of {len(self.html):,} characters; save() writes it>"

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{escape(self.html)}"></iframe>'


@dataclass(frozen=True)
class Layout:
    """A result's rows, a line that sums it up, and the columns that name and size its bars."""

    rows: Callable[[Row], list[Row]]
    caption: Callable[[Row], str]
    bars: tuple[str, str] | None = None


class Result(Table):
    """An answer, with the fields of the command's `--json`.

    Read a field as `result.advice` or `result["advice"]`. The main list among them is `rows`,
    which `to_pandas` and the like give. A value that is unknown, or infinite, is None.
    """

    def __init__(self, answer: _native.Answer, job: Job, layout: Layout) -> None:
        self._answer: _native.Answer | None = answer
        self._fields: Row | None = None
        self._further = job.fields
        self._engine: Engine = job.engine
        self._layout = layout

    def to_dict(self) -> Row:
        """All the fields."""
        if self._fields is None:
            assert self._answer is not None
            self._fields = json.loads(self._answer.json()) | self._further
        return self._fields

    @property
    def rows(self) -> list[Row]:
        """The main list, with a dictionary for each row."""
        return self._layout.rows(self.to_dict())

    def to_arrow(self) -> pyarrow.Table:
        """The rows as an Arrow table."""
        return table_of(self.rows)

    def report(self) -> Page:
        """The page with charts that the command's `--report` writes."""
        if self._answer is None:
            raise InputError("a result that was pickled has no page; call report() before that")
        return Page(self._answer.page(Job({"engine": self._engine})))

    def __getitem__(self, name: str) -> Any:
        return self.to_dict()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.to_dict())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self.to_dict():
            raise AttributeError(f"there is no field {name}; the fields are {', '.join(self)}")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __getstate__(self) -> Mapping[str, object]:
        return vars(self) | {"_fields": self.to_dict(), "_answer": None}

    def _preview(self) -> tuple[str, list[Row]]:
        more = f" The first {_ROWS} of {len(self.rows):,} rows:" * (len(self.rows) > _ROWS)
        return self._layout.caption(self.to_dict()) + more, self.rows[:_ROWS]

    def _picture(self) -> str:
        if self._layout.bars is None:
            return ""
        name, measure = self._layout.bars
        rows = [row for row in self.rows[:_ROWS] if row.get(measure) is not None]
        longest = max((abs(row[measure]) for row in rows), default=0) or 1
        shapes = [f'<text x="150" y="12">{escape(measure)}</text>']
        for at, row in enumerate(rows, 1):
            top, width = 18 * at, 340 * abs(row[measure]) / longest
            shapes += [
                f'<text x="144" y="{top + 12}" text-anchor="end">{escape(str(row[name]))}</text>',
                f'<rect x="150" y="{top}" width="{width:.1f}" height="15" fill="#9cc3e8"/>',
                f'<text x="{155 + width:.1f}" y="{top + 12}">{row[measure]:.4g}</text>',
            ]
        size = f'width="560" height="{18 * len(rows) + 22}"'
        return f'<svg {size} font-size="12" fill="currentColor">{"".join(shapes)}</svg>'
