"""Text as searches compare it, since neither database ignores case and accents alike."""

import re
import unicodedata

IGNORED = re.compile(r"[\x00\xad\u0300-\u036f\u200b-\u200d\ud800-\udfff\ufe00-\ufe0f]")
STROKED = str.maketrans("øłđħ\u0131", "oldhi")  # accents that Unicode does not decompose


def fold(text: str) -> str:
    """Without case and accents."""
    if text.isascii():
        return text.lower().replace("\x00", "")
    bare = IGNORED.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold()))
    return unicodedata.normalize("NFC", bare.translate(STROKED))
