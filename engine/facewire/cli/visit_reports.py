"""Prints a report of visits as a table, JSON or CSV."""

import sys
from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import Literal

from facewire.terminal import output
from facewire.types import Visit
from facewire.visits import reports

Format = Literal["table", "json", "csv"]


def show_days(visits: Sequence[Visit], zone: tzinfo | None, format: Format) -> None:
    _show(reports.by_day(visits, zone), zone, format)


def show_visits(visits: Sequence[Visit], zone: tzinfo | None, format: Format) -> None:
    if format == "json":
        rows = [visit.to_dict() | {"arrived": visit.arrived, "left": visit.left} for visit in visits]
        _show(reports.Report((), rows), zone, format)
    else:
        _show(reports.by_visit(visits), zone, format)


def _show(report: reports.Report, zone: tzinfo | None, format: Format) -> None:
    def cell(value: object) -> object:
        if not isinstance(value, datetime):
            return value
        local = value.astimezone(zone)
        return f"{local:%Y-%m-%d %H:%M:%S}" if format == "table" else local.isoformat()

    columns, rows = report
    if format == "csv":
        sys.stdout.buffer.write(report.csv(zone))
        sys.stdout.buffer.flush()
    elif format == "json":
        output.table([{name: cell(value) for name, value in row.items()} for row in rows], as_json=True)
    elif rows:
        filled = [c for c in columns if c == "person" or any(row[c] is not None for row in rows)]
        output.table([{c: cell(row[c]) for c in filled} for row in rows], as_json=False)
    else:
        print("No visits.", file=sys.stderr)
