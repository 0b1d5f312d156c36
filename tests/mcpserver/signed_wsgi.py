"""The site, with a token added to every request: the conformance suite has no way to send one."""

import os

from ironbrain.wsgi import application as site


def application(environ, start_response):
    return site(environ | {"HTTP_AUTHORIZATION": f"Bearer {os.environ['TOKEN']}"}, start_response)
