"""The settings of the server that `ironbrain demo` starts."""

from ironbrain.settings import *  # noqa: F403

ROOT_URLCONF = "outbox.demo.delivered"
# Browsers share cookies among a host's ports, so the usual name would sign one out of a real installation.
SESSION_COOKIE_NAME = "demo-sessionid"
