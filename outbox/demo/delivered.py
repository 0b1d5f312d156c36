"""The demo's extra page: what its SMTP server has accepted."""

import email
import email.policy
from pathlib import Path
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import include, path
from django.utils.translation import gettext_lazy as _

from ironbrain import navigation
from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page


@member_page
def delivered(request: HttpRequest, caller: Caller) -> HttpResponse:
    files = sorted(settings.DATA_DIR.glob("delivered/new/*"), key=lambda file: file.stat().st_mtime, reverse=True)
    return render(request, "demo/delivered.html", {"deliveries": [_read(file) for file in files]})


def _read(file: Path) -> dict[str, Any]:
    raw = file.read_bytes()
    message = email.message_from_bytes(raw, policy=email.policy.default)
    body = message.get_body(("plain", "html"))
    return {
        "subject": message["Subject"],
        "sender": message["From"],
        "recipients": message["X-RcptTo"],
        "text": body.get_content() if body else "",
        "attachments": [part.get_filename() or part.get_content_type() for part in message.iter_attachments()],
        "source": raw.decode(errors="replace"),
    }


navigation.main.add(navigation.Entry(_("Delivered"), "delivered", icon="send", order=15))
urlpatterns = [path("delivered", delivered, name="delivered"), path("", include("ironbrain.urls"))]
