"""Filling in the login form without a browser."""

import html
import re
from urllib.parse import urlsplit

from tests.lab.environment import PASSWORD

CONNECT = "/connections/mail/new"


def login_form(address, *urls, password=PASSWORD, **more):
    form = {"address": address, "password": password}
    for url in map(urlsplit, urls):
        protocol = url.scheme.removesuffix("s")
        security = "tls" if url.scheme.endswith("s") else "starttls"
        form |= {f"{protocol}_host": url.hostname, f"{protocol}_port": url.port, f"{protocol}_security": security}
    return form | more


def text_of(response):
    return html.unescape(response.text)


def certificates_on(response):
    return dict(re.findall(r'name="(\w+_certificate)" value="([^"]+)"', response.text))
