"""Times as a user gives them. A zone of None is this machine's."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

import typer

from facewire.common.days import midnight

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAYS_AGO = {"today": 0, "yesterday": 1}


def zone(name: str | None) -> tzinfo | None:
    from zoneinfo import ZoneInfo

    try:
        return None if name is None else ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise typer.BadParameter(f"{name!r} is no time zone. Give one such as Europe/Paris or UTC.") from None


def moment(text: str | None, zone: tzinfo | None) -> datetime | None:
    """In UTC."""
    if text is None:
        return None
    try:
        if text in _DAYS_AGO:
            return midnight(datetime.now(zone).date() - timedelta(_DAYS_AGO[text]), zone)
        if ago := re.fullmatch(r"(\d+(?:\.\d+)?)([mhdw])", text):
            return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: float(ago[1])})
        given = datetime.fromisoformat(text)
        return given.replace(tzinfo=given.tzinfo or zone).astimezone(UTC)
    except ValueError, OverflowError, OSError:
        examples = "2027-01-04, 2027-01-04T08:30, today, yesterday, or 30m, 2h or 7d for so long ago"
        raise typer.BadParameter(f"{text!r} is no time. Give one such as {examples}.") from None
