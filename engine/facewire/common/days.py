"""Calendar days. A zone of None is this machine's."""

from datetime import UTC, date, datetime, time, tzinfo


def midnight(day: date, zone: tzinfo | None) -> datetime:
    """When the day begins, in UTC."""
    return datetime.combine(day, time(), zone).astimezone(UTC)
