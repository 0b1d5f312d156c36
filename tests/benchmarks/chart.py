"""`python -m tests.benchmarks.chart [RESULTS.json [CHART.svg]]` draws the rows that have a target beside the peer."""

import json
import sys
from html import escape
from pathlib import Path

from tests.benchmarks.rows import rounded

CHECKOUT = Path(__file__).parents[2]
WIDTH, TOP, ROW, BARS_AT, LONGEST = 720, 52, 38, 230, 330
OURS, PEER, INK, FAINT = "#0b6bcb", "#aab2bd", "#1f2328", "#59636e"


def text(x, y, words, fill=INK, more=""):
    return f'<text x="{x:.0f}" y="{y}" fill="{fill}"{more}>{escape(words)}</text>'


def bar(x, y, width, fill):
    return f'<rect x="{x}" y="{y}" width="{max(width, 1):.1f}" height="12" fill="{fill}"/>'


def draw_row(row, y):
    """Each pair has a scale of its own, since the peer's times range from milliseconds to seconds."""
    yield text(16, y + 18, row["work"].replace("`", ""))
    for top, value, fill in ((y, row["ours"], OURS), (y + 14, row["peer"], PEER)):
        width = LONGEST * value / max(row["ours"], row["peer"])
        yield bar(BARS_AT, top, width, fill)
        yield text(BARS_AT + width + 6, top + 10, f"{rounded(value)} ms", FAINT, ' font-size="11"')
    yield text(WIDTH - 16, y + 18, f"{row['peer'] / row['ours']:.1f}x", more=' text-anchor="end" font-weight="600"')


def draw(results):
    """On a white card of its own: an image cannot tell whether the page around it is dark."""
    rows = [row for row in results["rows"] if row["peer"] is not None and row["target"] and row["unit"] == "ms"]
    if not rows:
        sys.exit("These results have no row beside the peer. Run the areas calls, mail and send.")
    conditions, height = results["conditions"], TOP + ROW * len(rows) + 30
    peer = conditions["peer"].replace("==", " ")
    note = "; ".join(conditions[name] for name in ("database", "machine", "data"))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" height="{height}"'
        ' role="img" font-family="system-ui, sans-serif" font-size="13">',
        f"<title>Median times of Ironbrain and {escape(peer)}</title>",
        f'<rect x=".5" y=".5" width="{WIDTH - 1}" height="{height - 1}" rx="8" fill="#fff" stroke="#d1d9e0"/>',
        text(16, 29, "Median time; less is better", more=' font-weight="600"'),
        *(bar(BARS_AT, 18, 12, OURS), text(BARS_AT + 18, 29, "Ironbrain")),
        *(bar(BARS_AT + 100, 18, 12, PEER), text(BARS_AT + 118, 29, peer)),
        *(part for number, row in enumerate(rows) for part in draw_row(row, TOP + ROW * number)),
        text(16, height - 14, f"{note}; {conditions['round trip']} to the mail server", FAINT, ' font-size="11"'),
    ]
    return "\n".join([*parts, "</svg>", ""])


def main(results=CHECKOUT / "build/bench-sqlite.json", chart=CHECKOUT / "docs/images/peer.svg"):
    drawn = draw(json.loads(Path(results).read_text()))
    Path(chart).parent.mkdir(parents=True, exist_ok=True)
    Path(chart).write_text(drawn)


if __name__ == "__main__":
    main(*sys.argv[1:])
