import pytest

from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail.addresses import Address, from_header, parse_address, parse_addresses

JOERG = ("Müller, Jörg", "j@example.org")
A, B = ("", "a@example.org"), ("", "b@example.org")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("Müller, Jörg <j@example.org>", [JOERG]),
        ('"Müller, Jörg" <j@example.org>', [JOERG]),
        ("Müller, Jörg [mailto:j@example.org]", [JOERG]),
        ("j@example.org (Müller, Jörg)", [JOERG]),
        ("a@example.org, Müller, Jörg <j@example.org>; b@example.org;", [A, JOERG, B]),
        ("Müller, Jörg <j@example.org>, Li, Na (HR) <b@example.org>", [JOERG, ("Li, Na (HR)", "b@example.org")]),
        ("Müller,\xa0Jörg<j@EXAMPLE.Org>\n", [JOERG]),
        (["a@example.org", "", " b@example.org , A@example.org"], [A, B]),
        ("a@example.org b@example.org", [A, B]),
        ("a@example.org，b@example.org", [A, B]),
        ("mailto:a@example.org,, 'b@example.org'", [A, B]),
        ("'a@example.org' <a@example.org>, < b@example.org. >", [A, B]),
        ("O'Brien+tag@Bücher.Example", [("", "O'Brien+tag@xn--bcher-kva.example")]),
        ("a@straße.example", [("", "a@xn--strae-oqa.example")]),
        ('"Say \\"hi\\"; <now>" <a@example.org>', [('Say "hi"; <now>', "a@example.org")]),
        ('"boss@example.com" <a@example.org>', [("boss@example.com", "a@example.org")]),
        ("שרה 👩\u200d💻 <a@example.org>", [("שרה 👩\u200d💻", "a@example.org")]),
    ],
)
def test_it_reads_addresses_as_people_type_them(typed, expected):
    addresses = parse_addresses(typed)
    assert addresses == [Address(*pair) for pair in expected]
    assert parse_addresses(", ".join(map(str, addresses))) == addresses


@pytest.mark.promise(19)
@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("a@example.org\r\nBcc: b@example.org", "line break"),
        ("a@exam\u200bple.org", "U+200B"),
        ("\u202eJörg <a@example.org>", "U+202E"),
        ("a@example.org\x00", "U+0000"),
        ("Jörg", "'Jörg' is not an email address"),
        ("a@example.org, Jörg", "'Jörg' is not an email address"),
        ("Jörg; Na <b@example.org>", "'Jörg' is not an email address"),
        ("john doe@example.org", "not an email address"),
        ("(a@example.org)", "not an email address"),
        ("a@example.org Na <b@example.org>", "a name or another address"),
        ("Na <a@example.org", "without its partner"),
        ("<a@example.org, b@example.org>", "not an email address"),
        ("a..b@example.org", "not an email address"),
        ("a%example.net@example.org", "not an email address"),
        ("=?utf-8?q?boss?=@example.org", "not an email address"),
        ("jörg@example.org", "outside ASCII"),
        ("a@example", "complete domain"),
        ("a@exa_mple.org", "complete domain"),
        ("a@192.0.2.1", "complete domain"),
        ("a" * 250 + "@example.org", "254"),
        ("a@example.org," * 5000, "50,000"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_it_names_the_cause_of_a_refusal(typed, cause):
    with pytest.raises(Refusal) as refusal:
        parse_addresses(typed)
    assert cause in refusal.value.message


def test_one_address_is_not_two():
    with pytest.raises(Refusal, match="holds 2"):
        parse_address("a@example.org, b@example.org")


def test_a_name_from_received_mail_is_cleaned():
    assert from_header("\u202aJörg\r\n M\u202c", "j@Example.org") == Address("Jörg M", "j@example.org")
