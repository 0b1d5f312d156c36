"""What people do at the entrance."""

import re
import time
from base64 import b32decode

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.test import Client

from ironbrain.accounts.models import ConnectedAccount
from tests.lab.environment import PASSWORD

NEW_PASSWORD = "a new and long password"
PASSWORDS = {"password": NEW_PASSWORD, "password_again": NEW_PASSWORD}


def sign_in(email, password):
    """The browser, if that worked."""
    browser = Client()
    browser.post("/accounts/login/", {"login": email, "password": password})
    return browser if "_auth_user_id" in browser.session else None


def link_in(response):
    return re.search(r"<pre>(http\S+)</pre>", response.text)[1]


def account_of(member, name="robin@mail.test"):
    return ConnectedAccount.objects.create(
        organization=member.organization, owner=member.person, kind="mail", name=name
    )


def app_code(secret):
    """What an authenticator app shows now, by another implementation than the server's."""
    return TOTP(b32decode(secret), 6, SHA1(), 30).generate(int(time.time())).decode()


def shown_text(response):
    return re.search(r"<pre>(.*?)</pre>", response.text, re.DOTALL)[1]


def add_app(browser):
    """Gives the app's secret, and the recovery codes."""
    secret = shown_text(browser.get("/settings/security/add/app"))
    codes = browser.post("/settings/security/add/app", {"code": app_code(secret)}, follow=True)
    return secret, shown_text(codes).split()


def sign_in_with_code(member, code, password=PASSWORD):
    browser = Client()
    browser.post("/accounts/login/", {"login": member.person.email, "password": password})
    browser.post("/accounts/second-factor/", {"code": code})
    return browser if "_auth_user_id" in browser.session else None


def sign_in_page(page, origin, member):
    page.goto(f"{origin}/accounts/login/")
    page.fill("[name=login]", member.person.email)
    page.fill("[name=password]", PASSWORD)
    page.get_by_role("button", name="Sign in", exact=True).click()
