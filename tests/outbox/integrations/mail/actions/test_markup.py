import pytest

from outbox.integrations.mail.actions import markup


def test_markdown_gives_html_and_the_same_in_text():
    html = markup.from_markdown(
        "# Plan\n\nHello **Jörg**,\nsee [the page][p] or <https://example.org/b>.\n\n"
        "3. three\n   - inner\n4. four\n\n> said\n> twice\n\n| a | b |\n|--:|---|\n| 1 | 2 |\n\n"
        "```\n  x = 1\n\n  y\n```\n\n[p]: https://example.org/a?x=1&y=2"
    )
    assert "<strong>Jörg</strong>" in html
    assert markup.to_text(html) == (
        "Plan\n\nHello Jörg,\nsee the page <https://example.org/a?x=1&y=2> or https://example.org/b.\n\n"
        "3. three\n   - inner\n4. four\n\n> said\n> twice\n\na | b\n1 | 2\n\n  x = 1\n\n  y"
    )


@pytest.mark.promise(16)
@pytest.mark.parametrize(
    "source",
    [
        "![x](https://example.org/leak)",
        "![x][r]\n\n[r]: https://example.org/leak",
        '<img src="https://example.org/leak">',
        "[![x](https://example.org/leak)](https://example.org/)",
    ],
)
def test_an_agent_cannot_load_an_image(source):
    html = markup.from_markdown(source)
    assert "<img" not in html
    assert "example.org/leak" in markup.for_review(html)


@pytest.mark.promise(19)
def test_what_markdown_would_not_show_is_not_sent():
    source = '[a](https://example.org "secret")\n\n[unused]: https://example.org/secret\n\n```secret\nx\n```'
    assert "secret" not in markup.from_markdown(source)


@pytest.mark.promise(19)
def test_the_review_shows_link_targets_and_invisible_characters():
    html = markup.from_markdown("[https://bank.example](https://bаnk.example/?d=1) a&#x202e;b")
    review = markup.for_review(html)
    assert "<a>https://bank.example</a><code>https://xn--bnk-6cd.example/?d=1</code>" in review
    assert "U+202E</mark>" in review


@pytest.mark.promise(19)
def test_received_html_keeps_no_way_to_hide_or_load():
    html = markup.from_received(
        '<style>p{}</style><script>x()</script><!-- note --><p style="color:#fff" hidden title="t">white</p>'
        '<img src="https://example.org/t" alt="Logo"><img src="cid:a@b" width=1><img src="cid:other">'
        '<td colspan="secret"><a href="javascript:x()">run</a><svg><image href="https://example.org/t"/></svg>',
        {"a@b"},
    )
    assert html == '<p>white</p>Logo<img src="cid:a@b"><a>run</a>'
    assert markup.for_review(html) == "<p>white</p>Logo<code>[image]</code><a>run</a>"


def test_deep_nesting_is_survived():
    assert markup.to_text(markup.from_received("<blockquote>" * 2000 + "deep", ())).endswith("> deep")
