"""The system's Chromium, driven by Playwright."""

import os
import shutil
from contextlib import closing, contextmanager
from unittest import mock

from django.db import connections
from playwright.sync_api import sync_playwright

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    assert program, "The tests need Chromium. On Debian: apt-get install chromium"
    # Playwright keeps an event loop in this thread. Django mistakes that for async code, and gives it
    # database connections of its own.
    with (
        mock.patch.dict(os.environ, DJANGO_ALLOW_ASYNC_UNSAFE="true"),
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])) as browser,
    ):
        yield browser
        connections.close_all()
