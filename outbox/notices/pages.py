from datetime import timedelta
from pathlib import Path
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page, refusal_shown, work_in
from ironbrain.catalog.errors import Refusal
from outbox.notices import devices, push, telling, wording
from outbox.notices.models import Channel, Device, Preferences

SERVICE_WORKER = Path(__file__).parent / "static/notices/service-worker.js"
SECONDS_BETWEEN_TESTS = 10


class PreferencesForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Preferences
        fields = ["details_in_push", "mail_after_minutes", "details_in_mail"]
        labels = {
            "details_in_push": _("Show subjects and account names in push notifications"),
            "mail_after_minutes": _("Mail me about what still waits"),
            "details_in_mail": _("Show subjects and account names in those mails"),
        }
        help_texts = {
            "details_in_push": _("They are encrypted on the way, but may show on a locked screen."),
            "details_in_mail": _("Any agent that reads your mail then sees them, whatever its rules."),
        }


@member_page
def notifications(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = PreferencesForm(request.POST or None, instance=Preferences.of(caller.person))
    if not settings.NOTICE_SMTP_URL:
        del form.fields["mail_after_minutes"], form.fields["details_in_mail"]
    if form.is_valid():
        form.save()
        messages.success(request, _("Your choices are saved."))
        return redirect("notifications")
    context = {
        "form": form,
        "devices": Device.objects.filter(person=caller.person).order_by("created_at"),
        "this_device": devices.of_browser(request).first(),
        "public_key": push.public_key(),
        "can_mail": bool(settings.NOTICE_SMTP_URL),
    }
    return render(request, "notices/settings.html", context)


@require_POST
@member_page
def subscribe(request: HttpRequest, caller: Caller) -> HttpResponse:
    response = redirect("notifications")
    with refusal_shown(request):
        text, user_agent = request.POST.get("subscription", ""), request.headers.get("User-Agent", "")
        device = devices.subscribe(caller.person, text, user_agent)
        devices.of_browser(request).exclude(id=device.id).delete()
        response.set_signed_cookie(
            devices.COOKIE,
            str(device.id),
            max_age=timedelta(days=400),
            httponly=True,
            samesite="Lax",
            secure=settings.SESSION_COOKIE_SECURE,
        )
        messages.success(request, _("Push is on for this device."))
    return response


@require_POST
@member_page
def unsubscribe(request: HttpRequest, caller: Caller, device_id: UUID) -> HttpResponse:
    Device.objects.filter(person=caller.person, id=device_id).delete()
    messages.success(request, _("That device gets no more notifications."))
    return redirect("notifications")


@require_POST
@member_page
def send_test(request: HttpRequest, caller: Caller) -> HttpResponse:
    channel = Channel.MAIL if request.POST.get("channel") == Channel.MAIL else Channel.PUSH
    with refusal_shown(request):
        if not cache.add(f"notice-test:{channel}:{caller.person.id}", True, SECONDS_BETWEEN_TESTS):
            raise Refusal("rate_limited", str(_("Wait a few seconds before the next test.")))
        telling.deliver(caller.person, channel, wording.test_message())
        messages.success(request, _("The test is on its way."))
    return redirect("notifications")


@require_safe
@member_page
def open_in(request: HttpRequest, caller: Caller, organization_id: UUID, page: str) -> HttpResponse:
    """A list, in the organization that the notification was about."""
    membership = get_object_or_404(caller.person.memberships, organization_id=organization_id)
    if membership != caller.membership:
        work_in(request, membership)
    return redirect("connections" if page == "connections" else "outbox")


@require_safe
@never_cache
def service_worker(request: HttpRequest) -> HttpResponse:
    """Served from the root, because a worker reaches only the pages below its own address."""
    return HttpResponse(SERVICE_WORKER.read_bytes(), content_type="text/javascript")
