"""The German catalog is complete, and the compiled file is the one that it gives."""

import gettext
import re
import shutil
import subprocess
from io import BytesIO

import pytest
from django.core.management import call_command

from tests.lab.environment import CHECKOUT

CATALOG = CHECKOUT / "ironbrain/locale/de/LC_MESSAGES/django.po"
PLACEHOLDER_OR_TAG = re.compile(r"%(?:\(\w+\))?[sdr%]|\{\w*\}|</?\w+>")


def output_of(*command, given=None):
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def read(compiled):
    """Translations by text. A context comes before a \\x04, and a plural's key is the singular with its number."""
    entries = gettext.GNUTranslations(BytesIO(compiled))._catalog
    return {key: text for key, text in entries.items() if key}


def compiled(catalog):
    return read(output_of("msgfmt", "--output-file=-", "-", given=catalog))


@pytest.fixture(scope="module")
def german():
    return read(CATALOG.with_suffix(".mo").read_bytes())


@pytest.fixture
def marked(tmp_path, settings, monkeypatch):
    """Each marked text as its own translation. It comes from a copy, since makemessages writes beside the source."""
    for folder in ("ironbrain", "outbox", "mcpserver", "templates"):
        shutil.copytree(CHECKOUT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__", "locale"))
    settings.LOCALE_PATHS = [tmp_path / "locale"]
    monkeypatch.chdir(tmp_path)
    call_command("makemessages", locale=["de"], verbosity=0)
    return compiled(output_of("msgen", "locale/de/LC_MESSAGES/django.po"))


def test_every_marked_text_is_translated_with_its_placeholders_and_tags(marked, german):
    def parts(text):
        return sorted(PLACEHOLDER_OR_TAG.findall(text))

    assert "Waiting for your approval" in marked
    assert [key for key in marked if key not in german] == [], "Translate these: see `make messages`"
    assert [german[key] for key, text in marked.items() if parts(text) != parts(german[key])] == []


def test_the_compiled_catalog_is_current(german):
    assert compiled(CATALOG.read_bytes()) == german, "Run `make messages`"


def test_a_person_who_chose_german_reads_german(owner):
    owner.person.language = "de"
    owner.person.save()
    assert "Nichts geht in Ihrem Namen hinaus" in owner.browser().get("/outbox").text
