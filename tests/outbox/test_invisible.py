import pytest

from outbox import invisible


@pytest.mark.promise(19)
@pytest.mark.parametrize("character", "\u202e\u2066\u200b\u200d\u200f\xad\ufeff\ufe0f\u3164\U000e0041\x00\x1b\r\u2028")
def test_it_marks_what_cannot_be_seen(character):
    text = f"pay{character}pal"
    code = f"U+{ord(character):04X}"
    assert invisible.first(text).startswith(code)
    assert invisible.strip(text) == "paypal"
    assert f">{code}</mark>pal" in invisible.reveal(text)
    assert character not in invisible.reveal(text)


@pytest.mark.promise(19)
@pytest.mark.parametrize(
    "text",
    ["مرحبا بالعالم", "שלום עולם", "می\u200cخواهم", "👩🏽\u200d💻", "❤\ufe0f\u200d🔥", "1\ufe0f\u20e3", "a\tb\nc"],
)
def test_real_writing_passes(text):
    assert invisible.first(text) is None
    assert invisible.reveal(text) == text


def test_data_hidden_behind_an_emoji_is_marked():
    assert invisible.reveal("😀\ufe0f\ufe0f\ufe01\U000e0100").count("<mark") == 3


def test_markup_stays_text():
    assert invisible.reveal("<b>&") == "&lt;b&gt;&amp;"
