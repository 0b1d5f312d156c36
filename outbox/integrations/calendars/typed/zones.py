import re
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _

from ironbrain.catalog.errors import invalid
from outbox.times import OFFSET

from ..ical.zones import zone_names


def read_zone(text: str) -> ZoneInfo:
    name = text.strip().casefold()
    if (offset := re.fullmatch(OFFSET, name)) and not int(offset["minutes"] or 0):
        # The Etc zones count the other way round.
        name = f"etc/gmt{-int(offset['sign'] + offset['hours']):+}" if offset["sign"] else "utc"
    cities = {zone for key, zone in zone_names().items() if key.endswith("/" + name.replace(" ", "_"))}
    key = zone_names().get(name) or zone_names().get(name.replace(" ", "_")) or (len(cities) == 1 and cities.pop())
    # IANA's EST and MST never change their clocks, unlike most of the places that people mean by them.
    if not key or key in ("EST", "MST"):
        raise invalid(
            _("The time zone “%s” is unknown.") % text[:60], _("Use a name such as Europe/Berlin or America/New_York.")
        )
    return ZoneInfo(key)
