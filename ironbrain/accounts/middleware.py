"""What holds for every request of a signed-in person. Calls with a token never get here."""

from collections.abc import Callable

from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone, translation
from django_htmx.http import trigger_client_event

from ironbrain.accounts.second_factor import Standing, standing
from ironbrain.catalog.errors import Refusal

View = Callable[[HttpRequest], HttpResponse]

RETURN_SESSION_KEY = "after_second_factor"
OPEN_WHILE_SETTING_UP = (
    "/settings/security/add",
    "/accounts/reauthenticate/",
    "/accounts/logout/",
    "/reset/",
    "/service-worker.js",
)


def person_locale(get_response: View) -> View:
    """Pages use the person's time zone and language; without a choice, the browser's language."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path.startswith(("/api/", "/mcp")):
            return get_response(request)
        zone, language = (
            (request.user.time_zone, request.user.language) if request.user.is_authenticated else (None, "")
        )
        with timezone.override(zone), translation.override(language or translation.get_language_from_request(request)):
            return get_response(request)

    return middleware


def second_factor(get_response: View) -> View:
    """Here and not in the views, so that no page, present or future, can be left out."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.user.is_authenticated:
            found = standing(request, in_admin=request.user.is_staff and request.path.startswith("/admin/"))
            if found is Standing.NOT_SHOWN:
                logout(request)
            elif found is Standing.NOT_SET_UP and not request.path.startswith(OPEN_WHILE_SETTING_UP):
                return _demand_set_up(request)
        return get_response(request)

    return middleware


def _demand_set_up(request: HttpRequest) -> HttpResponse:
    page = reverse("second-factor-required")
    if request.path.startswith(("/api/", "/mcp")):
        refusal = Refusal("forbidden", "Your organization requires a second factor.", f"Set one up at {page}.")
        return JsonResponse({"error": refusal.as_json()}, status=refusal.status)
    if "HX-Request" in request.headers:
        return trigger_client_event(HttpResponse(status=403), "outdated")
    if request.method == "GET" and request.headers.get("Sec-Fetch-Dest", "document") == "document":
        request.session[RETURN_SESSION_KEY] = request.get_full_path()
    return redirect(page)
