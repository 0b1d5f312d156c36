"""Where an authorization code may be sent."""

import re
from urllib.parse import urlsplit

from django.utils.translation import gettext as _

from ironbrain.network.addresses import LOOPBACK_NAMES

# No user name, fragment, backslash or non-ASCII: with those, a browser may read another host than we show.
PLAIN_URI = re.compile(r"[a-z][a-z0-9+.-]*:/(/[\w.:\[\]-]+(?=[/?]|\Z)|(?!/))[\w./~%!$&'()*+,;=:@?-]*", re.ASCII)
NOT_APPS = {"about", "blob", "data", "file", "filesystem", "ftp", "intent", "javascript", "vbscript", "ws", "wss"}
RULE = "A redirect URI must use https, an app's own scheme, or http on a loopback address, and have no fragment."


def is_acceptable(uri: str) -> bool:
    try:
        parts = urlsplit(uri)
        host, _port = parts.hostname, parts.port
    except ValueError:
        return False
    if not PLAIN_URI.fullmatch(uri) or parts.scheme in NOT_APPS:
        return False
    return {"http": host in LOOPBACK_NAMES, "https": bool(host)}.get(parts.scheme, True)


def is_loopback(uri: str) -> bool:
    parts = urlsplit(uri)
    return parts.scheme in ("http", "https") and parts.hostname in LOOPBACK_NAMES


def destination(uri: str) -> str:
    """What a person needs to know of it. In an app's scheme, what looks like a host proves nothing."""
    parts = urlsplit(uri)
    if parts.scheme not in ("http", "https"):
        return _("the app that opens %(scheme)s: links on this device") % {"scheme": parts.scheme}
    if is_loopback(uri):
        return _("a program on this device (%(host)s)") % {"host": parts.netloc}
    return parts.netloc
