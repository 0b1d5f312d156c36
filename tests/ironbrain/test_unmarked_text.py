"""Finds English that would reach a person who reads German: in templates, in refusals and on the pages themselves."""

import ast
import re
from gettext import translation

from django.conf import settings
from django.template.base import Lexer, TokenType
from selectolax.lexbor import LexborHTMLParser

from ironbrain.accounts.models import Person
from ironbrain.catalog.registry import OPERATIONS
from outbox import names
from tests.lab.environment import CHECKOUT
from tests.outbox.pages.conftest import desk, make_desk, ordinary, propose, tidy
from tests.outbox.pages.test_every_page import crawl, starts

__all__ = ["desk", "make_desk", "ordinary", "propose", "starts", "tidy"]

WORD = re.compile(r"(?<![\w@./:-])[^\W\d_]{2,}(?![\w@/-]|[.:]\S)")
READ_ALOUD = ("title", "alt", "placeholder", "aria-label", "data-confirm")
VERBATIM = "script, code, pre, kbd, textarea, bdi, .mono, .plaintext, body [lang=en], select[name=time_zone]"
SAME_IN_GERMAN = {"Ironbrain", "IServ", "ms", "OAuth", "CalDAV", "Google", "Outlook", "Microsoft"}
CLASS_BLOCK = re.compile(r"{% block \w+ %}(?:narrow|wide|review){% endblock %}")
# What the tests' own mail, servers and tools say, and what a page quotes.
SAMPLES = re.compile(
    r"„.*?“|^Invitation$|No such user|.*quokka|\bsearch\b|^(Adds|Counts) .*|^(One line|title|body .*)$|\bNotes\b"
)

# Only an agent's own call, or the command line, can meet these: each is a part of "file: message".
FOR_AGENTS = (
    *("ironbrain/api/", "ironbrain/catalog/", "ironbrain/server/", "/management/", "/demo/", "operations.py"),
    *("accounts/authentication.py", "accounts/middleware.py", "accounts/scopes.py", "Unknown time zone"),
    *("outbox/gate.py", "outbox/proposals.py", "Only a signed-in person", "Only the agents of"),
    *("calendars/actions/invitations.py", "typed/spans.py", "does not fit the appointment", "Nothing to change"),
    *("whole series", "connectors/actions/checking.py", "stream/intake.py"),
    *("iserv/actions/mail.py", "iserv/reads/", "iserv/search.py", "iserv/side_doors.py"),
    *("mail/index/reading/", "mail/actions/references.py", "One action takes", "not a draft", "draft's recipient"),
)
NAMES_AN_ARGUMENT_OR_TOOL = re.compile(r"\b[a-z]+(?:[A-Z]|_[a-z])")


def catalog():
    return translation("django", settings.LOCALE_PATHS[0], ["de"])._catalog


def texts_in(html):
    page = LexborHTMLParser(html)
    for node in reversed(page.css(VERBATIM)):
        node.decompose()
    attributes = [node.attributes[name] or "" for name in READ_ALOUD for node in page.css(f"[{name}]")]
    return [*filter(None, map(str.strip, [*page.root.text(separator="\0").split("\0"), *attributes]))]


def unmarked_in_template(source):
    kept, is_marked = [], False
    for token in Lexer(CLASS_BLOCK.sub("", source)).tokenize():
        if token.token_type == TokenType.BLOCK and token.contents.split()[0].endswith(("blocktranslate", "comment")):
            is_marked = not token.contents.startswith("end")
        kept.append(token.contents if token.token_type == TokenType.TEXT and not is_marked else " ")
    texts = (text for text in texts_in("".join(kept)) if '="' not in text)  # a tag that is put together
    return [text for text in texts if {word for word in WORD.findall(text) if not word.isupper()} - SAME_IN_GERMAN]


def unmarked_refusals(source):
    """Messages written out where they are raised, or as the `message` beside it."""
    for node in ast.walk(ast.parse(source)):
        found = []
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "message":
            found = [node.value]
        elif isinstance(node, ast.Call) and (name := ast.unparse(node.func)) in ("Refusal", "invalid"):
            found = node.args[name == "Refusal" :][:1]
        elif isinstance(node, ast.Call) and re.search(r"(ValidationError|add_error|^messages\.\w+)$", name):
            found = node.args[-1:]
        for text in found:
            parts = text.values if isinstance(text, ast.JoinedStr) else [text]
            fixed = (part.value if isinstance(part, ast.Constant) else "{}" for part in parts)
            if re.search(r"[a-z] [a-z]", words := "".join(map(str, fixed))):
                yield words


def english_on(html):
    """Texts with a word that the catalog's English has, and its German has not."""
    english = {word.lower() for key in catalog() for word in WORD.findall(key if isinstance(key, str) else key[0])}
    english -= {word.lower() for text in catalog().values() for word in re.findall(r"\w+", re.sub(r"%\(\w+", "", text))}
    english.remove("do")  # Donnerstag
    return {text for text in texts_in(html) if english.intersection(WORD.findall(SAMPLES.sub("", text).lower()))}


def test_each_search_finds_what_it_is_for():
    template = '<p title="Close it">{% translate "Fine" %} <code>as is</code></p>{% if x %}<b>Left over</b>{% endif %}'
    assert unmarked_in_template(template) == ["Left over", "Close it"]
    source = 'Refusal("conflict", f"It is {n} too late."), Refusal("conflict", _("It is fine."))'
    assert [*unmarked_refusals(source)] == ["It is {} too late."]
    assert english_on("<p>Wartet auf Freigabe</p><p>Waiting for you</p><bdi>Your own</bdi>") == {"Waiting for you"}


def test_no_template_has_unmarked_text():
    found = {file.name: unmarked_in_template(file.read_text()) for file in (CHECKOUT / "templates").rglob("*.html")}
    assert [(name, texts) for name, texts in found.items() if texts] == []


def test_every_refusal_that_a_person_can_meet_is_marked():
    files = [
        str(file.relative_to(CHECKOUT)) for top in ("ironbrain", "outbox") for file in (CHECKOUT / top).rglob("*.py")
    ]
    found = [
        f"{file}: {text}"
        for file in sorted(files)
        for text in unmarked_refusals((CHECKOUT / file).read_text())
        if text not in catalog() and not NAMES_AN_ARGUMENT_OR_TOOL.search(text)
    ]
    unmarked = [each for each in found if not any(part in each for part in FOR_AGENTS)]
    assert not unmarked, "Mark these, or add them to FOR_AGENTS:\n" + "\n".join(unmarked)


def test_every_read_that_can_be_held_has_words_for_its_title_and_arguments():
    reads = [operation for operation in OPERATIONS.values() if operation.is_gated]
    arguments = {name for operation in reads for name in operation.input.model_fields}
    assert {operation.name for operation in reads} - names.READS.keys() == set()
    assert arguments - names.ARGUMENTS.keys() == {"confidence", "rationale", "grant_token"}


def test_full_pages_show_no_english(owner, desk, starts):
    owner.set_mode("read_mail", "Ask")
    held = desk.agent.call("list_emails", subjectContains="Lunch")
    Person.objects.update(language="de")
    browser = owner.browser()
    paths = crawl(browser, *dict.fromkeys([f"/outbox/{held['id']}", *starts]))
    found = {text: path for path in paths for text in english_on(browser.get(path).text)}
    assert len(paths) > 30
    assert not found, "\n".join(f"{path}: {text}" for text, path in found.items())
