"""The person at the browser."""

from tests.lab.installation import LOGIN_PASSWORD, OWNER


def consent(page, url, button="Allow", access=None):
    page.goto(url)
    if "/accounts/login/" in page.url:
        page.fill("[name=login]", OWNER)
        page.fill("[name=password]", LOGIN_PASSWORD)
        page.press("[name=password]", "Enter")
    if access:
        page.get_by_label(access).check()
    page.get_by_role("button", name=button).click()
    page.wait_for_url(lambda url: "/oauth/authorize" not in url)
