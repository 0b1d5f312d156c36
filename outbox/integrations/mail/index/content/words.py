"""The one tokenizer, for both databases: their own get accents and Chinese or Japanese wrong."""

import re

from ironbrain.folding import fold

MAX_WORD = 80
BETWEEN_FIELDS = " ¶ "  # never a token, so no phrase spans two fields

# Scripts without spaces (Thai to Khmer, kana, Han, Hangul) and emoji: each character is a token.
SINGLE = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2300-\u23ff\u2600-\u27bf\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    r"\uac00-\ud7af\uf900-\ufaff\U0001f300-\U0001faff\U00020000-\U0003ffff"
)
TOKEN = re.compile(rf"[{SINGLE}]|[^\W_{SINGLE}]{{1,{MAX_WORD}}}")
ASCII_TOKEN = re.compile(rf"[a-z0-9]{{1,{MAX_WORD}}}")
TERM = re.compile(r'["“”„«»「」]([^"“”„«»「」]*)["“”„«»「」]?|([^\s"“”„«»「」]+)')


def tokens(text: str) -> list[str]:
    folded = fold(text)
    return (ASCII_TOKEN if folded.isascii() else TOKEN).findall(folded)


def document(*fields: str) -> str:
    return BETWEEN_FIELDS.join(" ".join(tokens(text)) for text in fields if text)


def terms(query: str) -> list[str]:
    """The words and quoted phrases of a query, as typed. Punctuation alone is no term."""
    typed = (phrase or word for phrase, word in TERM.findall(query))
    return list(dict.fromkeys(term.strip() for term in typed if tokens(term)))
