"""IServ's sign-in: a chain of redirects and meta refreshes, in which a failure too has the status 200."""

import re
from dataclasses import dataclass

import httpx2
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from ironbrain.catalog.errors import Refusal
from ironbrain.network.failures import named_failures

from ..markup import Document, attribute, line
from .browser import BUSY, Browser, redirect_target, refusal_for

DASHBOARD = "/iserv/"
MOST_HOPS = 15
SIGN_IN_PATHS = re.compile(r"/iserv/(auth|login|app/login|app/authentication)(/|$)")
REFRESH = re.compile(r"""\s*\d*\s*[;,]\s*url\s*=\s*['"]?([^'"]+)""", re.IGNORECASE)
MAY_REFRESH = re.compile(rb"http-equiv=.?refresh", re.IGNORECASE)
PASSWORD_FORM = 'form:has([name="_username"]):has([name="_password"])'
CODE_FIELDS = '[name="otp"], [name*="two_factor_code"], [name="_two_factor_token"], [name="_auth_code"]'
DIGIT_FIELD = re.compile(r"digit_([1-6])")
# In the order in which they decide: the text about the initial password may say "gesperrt" too.
FAILURES = {
    "standardpasswort": gettext_lazy("IServ takes the initial password only inside the school. Change it there first."),
    "existiert nicht": gettext_lazy("IServ does not know this account."),
    "gesperrt": gettext_lazy("IServ has locked this account."),
    "anmeldung fehlgeschlagen": gettext_lazy("IServ did not accept the password."),
}


@dataclass
class Form:
    url: str
    hidden: dict[str, str]
    names: list[str]


class LoginRefused(Refusal):
    """Trying again would fail again, and might lock the account."""

    def __init__(self, message: object) -> None:
        super().__init__("auth_failed", message)


class CodeNeeded(LoginRefused):
    def __init__(self, form: Form) -> None:
        super().__init__(_("IServ asks for the second factor, which only you can enter."))
        self.form = form


def log_in(browser: Browser, username: str, password: str) -> None:
    """Sends the password only if the cookies no longer lead to the dashboard."""
    response = _follow(browser, browser.send("GET", DASHBOARD))
    if form := _form(response, PASSWORD_FORM):
        fields = form.hidden | {"_username": username, "_password": password, "_remember_me": "on"}
        response = _follow(browser, browser.send("POST", form.url, data=fields))
    _check(browser, response)


def enter_code(browser: Browser, form: Form, code: str) -> None:
    """A wrong code raises CodeNeeded again."""
    fields = {name: code[int(digit[1]) - 1] if (digit := DIGIT_FIELD.search(name)) else code for name in form.names}
    _check(browser, _follow(browser, browser.send("POST", form.url, data=form.hidden | fields)))


def asks_to_log_in(response: httpx2.Response) -> bool:
    """Whether the session has expired, so that the request was not carried out."""
    if target := redirect_target(response):
        return bool(SIGN_IN_PATHS.match(target.path))
    if response.status_code != 200 or "html" not in response.headers.get("Content-Type", ""):
        return response.status_code == 401
    if b"_password" in response.content and _form(response, PASSWORD_FORM):
        return True
    return bool(MAY_REFRESH.search(response.content)) and _refresh_target(response) is not None


def _follow(browser: Browser, response: httpx2.Response) -> httpx2.Response:
    for _hop in range(MOST_HOPS):
        target = redirect_target(response) or _refresh_target(response)
        if target is None:
            return response
        response = browser.send("GET", target)
    raise Refusal("server_refused", _("IServ's sign-in redirects too many times."))


def _refresh_target(response: httpx2.Response) -> httpx2.URL | None:
    """Only a refresh within the sign-in is a hop: another page may just reload itself."""
    meta = Document(response).tree.css_first('head > meta[http-equiv="refresh" i]')
    if not (meta and (match := REFRESH.match(attribute(meta, "content")))):
        return None
    target = _join(response, match[1].strip())
    return target if SIGN_IN_PATHS.match(target.path) or SIGN_IN_PATHS.match(response.url.path) else None


def _join(response: httpx2.Response, target: str) -> httpx2.URL:
    with named_failures(response.url.host):
        return response.url.join(target)


def _form(response: httpx2.Response, selector: str) -> Form | None:
    form = Document(response).tree.css_first(selector)
    if form is None:
        return None
    hidden = {attribute(each, "name"): attribute(each, "value") for each in form.css('input[type="hidden" i][name]')}
    names = [attribute(field, "name") for field in form.css(CODE_FIELDS)]
    return Form(str(_join(response, attribute(form, "action"))), hidden, names)


def _check(browser: Browser, response: httpx2.Response) -> None:
    if response.status_code in BUSY or response.status_code >= 500:
        raise refusal_for(response)
    if SIGN_IN_PATHS.match(response.url.path) or asks_to_log_in(response):
        raise _failure(response)
    if not response.is_success or all(name != "IServSession" for name, *_rest in browser.cookies):
        message = _("No IServ answers at %(host)s.") % {"host": browser.origin.host}
        raise Refusal("server_refused", message, _("Use the address that your browser shows while you are in IServ."))


def _failure(response: httpx2.Response) -> LoginRefused:
    document = Document(response)
    if document.tree.css_first('form[action*="twofactor/setup"]'):
        return LoginRefused(_("The school requires a second factor. Set it up in IServ first."))
    if form := _form(response, f"form:has({CODE_FIELDS})"):
        return CodeNeeded(form)
    # The page always holds hidden warnings with some of these words.
    alerts = " ".join(map(line, document.content(("body",)).css(".alert-danger"))).casefold()
    reason = next((text for marker, text in FAILURES.items() if marker in alerts), None)
    return LoginRefused(reason or _("IServ did not let this account in. Check that you can sign in with a browser."))
