import os
from typing import Any

from django.core.wsgi import get_wsgi_application
from django.utils.http import parse_header_parameters

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ironbrain.settings")
_django = get_wsgi_application()


def application(environ: dict[str, Any], start_response: Any) -> Any:
    """Django would crash on parameters of Content-Type that name no text encoding, before any middleware runs."""
    if ";" in (content_type := environ.get("CONTENT_TYPE", "")):
        try:
            b"text".decode(parse_header_parameters(content_type)[1].get("charset", "utf-8"), "replace")
        except (LookupError, ValueError):
            environ["CONTENT_TYPE"] = content_type.partition(";")[0]
    return _django(environ, start_response)
