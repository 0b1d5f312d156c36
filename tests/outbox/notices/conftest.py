import json
import re
from datetime import timedelta

import pytest
from django.db.models import F

from outbox.notices import tasks
from outbox.notices.models import Device, Notice
from tests.lab.environment import PASSWORD
from tests.outbox.notices.push_service import PushService


@pytest.fixture
def push_service(stack):
    return stack.enter_context(PushService())


@pytest.fixture
def phone_of(push_service):
    """Turns push on as the settings page does."""

    def phone_of(member):
        browser = member.browser()
        key = re.search(r'data-push-key="(.+?)"', browser.get("/settings/notifications").text)[1]
        phone = push_service.new_phone(key)
        browser.post("/settings/notifications/devices", {"subscription": json.dumps(phone.subscription)})
        phone.browser = browser
        return phone

    return phone_of


@pytest.fixture
def relay(make_smtp, settings):
    """The operator's mail server."""
    server = make_smtp(security="starttls")
    settings.NOTICE_SMTP_URL, settings.NOTICE_SMTP_PASSWORD = server.url, PASSWORD
    settings.NOTICE_SMTP_USER = settings.NOTICE_FROM = "ironbrain@example.test"
    return server


@pytest.fixture
def after(monkeypatch):
    """Lets time pass, with the periodic task run at its start and its end."""
    monkeypatch.setattr("outbox.notices.noticing.PUSH_DELAY", timedelta(seconds=30))
    monkeypatch.setattr("outbox.notices.noticing.PUSH_GAP", timedelta(minutes=2))

    def after(minutes):
        tasks.tell()
        Notice.objects.update(due_at=F("due_at") - timedelta(minutes=minutes))
        Device.objects.update(pushed_at=F("pushed_at") - timedelta(minutes=minutes))
        tasks.tell()

    return after
