"""Inputs that are nearly right. They get past a parser's first check, which random ones seldom do."""

import re

from hypothesis import strategies as st

NUMBERS = [0, -1, 1, 13, 32, 60, 99, 366, 9999, 2**31, 2**63, -(2**63) - 1, 10**30]
DIGITS = [*map(str, NUMBERS), "00", "0001", "00010101", "99991231", "9" * 5000, "²", "٣", "1e999", "nan"]
MARKS = [*"\0\t\r\n \"'\\/%_*?&#@<>()[]{},;:=+-.^|~`$", "\r\n", "\r\n ", "\x1b", "\x7f", "\x85", "\xa0", "ß", "İ", "ﬃ"]
MARKS += ["\u0301", "\u200b", "\u2028", "\u202e", "\ufeff", "\uffff", "漢", "😀", "\U000e0041", "\ud800", "\udcff"]
MARKS += [
    "%00",
    "%ff",
    "%s",
    "{0}",
    "&#0;",
    "&#xd800;",
    "\\u0000",
    "=00",
    "=?utf-8?q?=00?=",
    "=?utf-7?q?+2AA-?=",
    "xn--",
]
WORD = re.compile(r"\w+|\W")
LONG = 100_000

randoms = st.randoms(use_true_random=True)


def mangle(random, samples, longest=LONG):
    text = random.choice(samples)
    for _ in range(random.choice([1, 1, 2, 4])):
        text = _change(random, text, random.choice(samples), longest)
    return text


def _change(random, text, other, longest):
    if random.random() < 0.25 and (numbers := list(re.finditer(r"\d{1,8}", text[:5000]))):
        start, end = random.choice(numbers).span()
        return text[:start] + random.choice(DIGITS) + text[end:]
    start, end = _span(random, text)
    piece, borrowed, mark = text[start:end], other[slice(*_span(random, other))], random.choice(MARKS)
    if random.random() < 0.12:
        run = random.choice([piece or mark, mark])
        return text[:start] + run * (random.choice([300, longest // 20, longest]) // len(run)) + text[end:]
    choices = ["", mark, mark + piece, piece + mark, piece * 2, piece.swapcase(), borrowed, piece + borrowed]
    return text[:start] + random.choice(choices) + text[end:]


def _span(random, text):
    """A line, or a few words and marks."""
    start = random.randint(0, len(text))
    if "\n" in text and random.random() < 0.3:
        return text.rfind("\n", 0, start) + 1, text.find("\n", start) + 1 or len(text)
    return start, start + len("".join(WORD.findall(text[start : start + 80])[: random.randint(0, 3)]))


def mangled(*samples, longest=LONG):
    """As text arrives at a parser: the request's or the file's decoding has seen to NUL and lone surrogates."""
    return randoms.map(lambda random: re.sub("[\0\ud800-\udfff]", "", mangle(random, samples, longest)))


def mangled_bytes(*samples, longest=LONG):
    return randoms.map(lambda random: mangle(random, samples, longest).encode(errors="surrogatepass"))


def any_json(random, words, depth=2):
    kind = random.randrange(6 if depth else 4)
    if kind == 4:
        return [any_json(random, words, depth - 1) for _ in range(random.randrange(4))]
    if kind == 5:
        keys = [random.choice([*words[:5], mangle(random, words)]) for _ in range(random.randrange(4))]
        return {key: any_json(random, words, depth - 1) for key in keys}
    scalars = [None, True, False, 0.5, -0.0, 1e308, 5e-324, "", *NUMBERS]
    return random.choice(scalars) if kind < 2 else random.choice(words) if kind == 2 else mangle(random, words)


def mangle_json(random, value, words):
    """The value with one place in it changed."""
    if isinstance(value, dict) and value and random.random() < 0.9:
        key = random.choice(list(value))
        rest = {name: inner for name, inner in value.items() if name != key}
        if random.random() < 0.15:
            return rest | random.choice([{}, {mangle(random, [key]): value[key]}, {random.choice(words): value[key]}])
        return rest | {key: mangle_json(random, value[key], words)}
    if isinstance(value, list) and value and random.random() < 0.9:
        at = random.randrange(len(value))
        return [*value[:at], mangle_json(random, value[at], words), *value[at + 1 :]]
    return mangle(random, [value]) if isinstance(value, str) and random.random() < 0.6 else any_json(random, words)
