"""What people do at the entrance."""

import re

from django.test import Client

from ironbrain.accounts.models import ConnectedAccount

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
