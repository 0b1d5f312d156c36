import logging

from django.conf import settings
from django.db import Error, connections
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.utils.log import log_response
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from ironbrain.server import health

logger = logging.getLogger(__name__)


@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        for connection in connections.all():
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1 FROM django_migrations LIMIT 1")
        working = health.workers_answer()
    except Error as error:
        logger.error("The database cannot be used: %s", error)
        return JsonResponse({"status": "database_unavailable"}, status=503)
    if working:
        return JsonResponse({"status": "ok"})
    response = JsonResponse({"status": "no_worker"}, status=503)
    log_response("No worker answers.", response=response, level="info")  # It is no error while the server starts.
    return response


@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        raise Http404
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    from ironbrain.server.metrics import exposition  # Only a process that is scraped loads the library.

    return HttpResponse(exposition(), content_type="text/plain; version=0.0.4; charset=utf-8")
