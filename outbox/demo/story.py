"""Who is in the demo: Robin runs a small design studio. Every name is invented, and every domain is reserved."""

from datetime import UTC, date, datetime, time, timedelta

from tzlocal import get_localzone

ADDRESS = "robin@fernlight.example"
NAME = "Robin Keller"
ORGANIZATION = "Fernlight Studio"
TIME_ZONE = get_localzone()

ROBIN = f"{NAME} <{ADDRESS}>"
MAYA = "Maya Okafor <maya@harbourbooks.example>"
JONAS = "Jonas Brandt <jonas@fernlight.example>"
PRIYA = "Priya Nair <priya@ledgerline.example>"
ELENA = "Elena Rossi <elena@ostello-verde.example>"
STRANGER = "audit@mailbox-check.example"


def ago(**span: float) -> datetime:
    return (datetime.now(UTC) - timedelta(**span)).astimezone(TIME_ZONE).replace(microsecond=0)


def day(weekday: int, weeks: int = 1) -> date:
    """Monday is 0, and `weeks` counts from this week."""
    today = ago().date()
    return today + timedelta(days=weekday - today.weekday(), weeks=weeks)


def at(weekday: int, hour: int, minute: int = 0, weeks: int = 1) -> datetime:
    return datetime.combine(day(weekday, weeks), time(hour, minute), TIME_ZONE)
