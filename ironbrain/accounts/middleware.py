from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

View = Callable[[HttpRequest], HttpResponse]


def person_time_zone(get_response: View) -> View:
    """Pages show and read times in the zone of the person signed in."""

    def middleware(request: HttpRequest) -> HttpResponse:
        # Agents send no cookie, and their calls should not pay for loading a session.
        if settings.SESSION_COOKIE_NAME not in request.COOKIES or not request.user.is_authenticated:
            return get_response(request)
        with timezone.override(request.user.time_zone):
            return get_response(request)

    return middleware
