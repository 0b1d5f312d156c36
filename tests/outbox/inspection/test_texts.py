"""The checks that need no account. Sample keys are put together here, so that no scanner takes them for real."""

import pytest

from outbox.inspection import lookalikes, texts
from outbox.reads import addresses_in, in_ascii
from outbox.warnings import Outgoing

KNOWN = lookalikes.Domains(["paypal.example", "northwind-traders.com", "gmx.de", "apple.com"])


def found(text):
    return list(texts.check(Outgoing(text=text), KNOWN.covers))


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("-----BEGIN OPENSSH " + "PRIVATE KEY-----\nhunter22", "key"),
        ("use AKIA" + "HUNTER22HUNTER22 there", "key"),
        ("ghp_" + "hunter22" * 5, "key"),
        ("Authorization: Bearer " + "hunter22" * 4, "key"),
        ("Password: hunter22", "password"),
        ("PASSWORD=huntertwo", "password"),
        ("The password for the guest wifi is hunter22, by the way.", "password"),
        ("Das Passwort lautet:\nhunter22", "password"),
        ("Your security code is 463 820.", "password"),
        ("postgres://app:hunter22@db.example.org/main", "password"),
        ("[paypal.example](https://evil.test/login)", "misleading_link"),
        ('<a href="https://paypal.example@evil.test/">https://<b>paypal.example</b></a>', "misleading_link"),
        ('<a href="https://evil.test\\@paypal.example/">paypal.example</a>', "misleading_link"),
        ("[www.paypal.example](https://paypal.example.evil.test)", "misleading_link"),
        ('<a href="mailto:eve@evil.test">pay@paypal.example</a>', "misleading_link"),
        ("[the agenda](https://evil.test/?d=1)", "covered_link"),
        ("invoice\u202efdp.exe", "invisible_characters"),
        ("Hi" + "\n \xa0" * 30 + "more", "padding"),
    ],
)
def test_a_trick_is_named_and_no_secret_is_repeated(text, code):
    [finding] = found(text)
    assert finding.code == code
    assert "hunter" not in finding.text.lower()


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password, and the new password is rejected too.",
        "Reset your password: https://paypal.example/reset?id=12345",
        "The spin 2026 review is in room 4711. Ask task-force-for-the-long-running-migration-2026.",
        "[paypal.example](https://www.paypal.example/a) and [your invoice.pdf](https://shop.paypal.example/1)",
        '<a href="https://elsewhere.test/a?b=1&amp;c=2">https://elsewhere.test/a?b=1&amp;c=2</a>',
        '<a href="mailto:eve.adams@elsewhere.test">eve.adams@elsewhere.test</a>',
        "مرحبا 👩\u200d💻\n\nשלום",
    ],
)
def test_ordinary_text_has_no_warning(text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("domain", "twin"),
    [
        ("paypa1.example", "paypal.example"),
        ("payapl.example", "paypal.example"),
        ("paypál.example", "paypal.example"),
        ("paypal.example.evil.test", "paypal.example"),
        ("northwindtraders.com", "northwind-traders.com"),
        ("northwind-traders.co", "northwind-traders.com"),
        ("аррӏе.com", "apple.com"),
        ("grnx.de", "gmx.de"),
        ("gmx.dk", None),
        ("southwind-traders.com", None),
    ],
)
def test_look_alikes(domain, twin):
    assert KNOWN.twin(lookalikes.resemblances(in_ascii(domain))) == twin


def test_addresses_are_found_as_people_write_them():
    text = "Mail 'Eve@Evil.test', <mailto:o'neil+x@a.test>, (b@bücher.test). **c@d\u200b.test**; not @e.test or f@g."
    assert addresses_in(text) == {"eve@evil.test", "o'neil+x@a.test", "b@xn--bcher-kva.test", "c@d.test"}
