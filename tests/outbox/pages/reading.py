"""Pages as a person reads them."""

from selectolax.lexbor import LexborHTMLParser


def parsed(response):
    return LexborHTMLParser(response.text)


def texts(page, selector):
    return [" ".join(node.text().split()) for node in page.css(selector)]


def buttons(page):
    return texts(page, ".decision > .button, .decision summary")


def shown_on(page):
    """What the page's decision form would post."""
    return {field.attributes["name"]: field.attributes["value"] for field in page.css("#decision [type=hidden]")}


def follow(browser, page, selector):
    return parsed(browser.get(page.css_first(selector).attributes["href"]))


def ticked_on(page):
    return [box.attributes["value"] for box in page.css("[name=shown][checked]")]
