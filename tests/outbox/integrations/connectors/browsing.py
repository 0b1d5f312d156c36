"""Pages, used as a browser would."""

from selectolax.lexbor import LexborHTMLParser

from tests.cast import work


def fields_of(form):
    values = {}
    for node in form.css("input[name], textarea[name], select[name]"):
        if node.tag == "select":
            value = (node.css_first("option[selected]") or node.css_first("option")).attributes["value"] or ""
        elif node.tag == "textarea":
            value = node.text().replace("\n", "\r\n")
        elif node.attributes.get("type") in ("checkbox", "radio") and "checked" not in node.attributes:
            continue
        else:
            value = node.attributes.get("value") or ""
        values.setdefault(node.attributes["name"], []).append(value)
    return values


def submit(browser, path, selector, changes=None, to=None):
    return submit_shown(browser, browser.get(path), selector, changes, to, path)


def submit_shown(browser, page, selector, changes=None, to=None, path=None):
    form = LexborHTMLParser(page.text).css_first(selector)
    return browser.post(to or form.attributes.get("action") or path, fields_of(form) | (changes or {}), follow=True)


def words(response):
    return " ".join(LexborHTMLParser(response.text).body.text(separator=" ").split())


def page_of(connector):
    return f"/connections/connectors/{connector.id}"


def tool_page(connector, name):
    return f"{page_of(connector)}/tools/{connector.tools.get(name=name).id}"


def confirm_on_page(member, action, **typed):
    path = f"/outbox/{action['id']}"
    response = submit(member.browser(), path, "#decision", typed, to=f"{path}/confirm")
    work()
    return response


def edit_on_page(member, action, changes):
    return submit(member.browser(), f"/outbox/{action['id']}/edit", "main form[method=post]", changes)
