"""Draws the comparison as an SVG: a panel of bars for each figure, with whiskers for the range."""

import statistics
from html import escape

_LABELS, _BARS, _ROW, _COLUMNS = 150, 200, 20, 2


def draw(panels):
    """`panels` maps a title to each peer's samples."""
    width = _LABELS + _BARS + 70
    height = _ROW * (max(map(len, panels.values())) + 2)
    parts = [
        f'<g transform="translate({width * (i % _COLUMNS)} {height * (i // _COLUMNS)})">{_panel(*panel)}</g>'
        for i, panel in enumerate(panels.items())
    ]
    size = f'width="{width * _COLUMNS}" height="{height * -(-len(panels) // _COLUMNS)}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])


def _panel(title, peers):
    scale = _BARS / max(max(samples) for samples in peers.values())
    parts = [f'<text x="8" y="{_ROW}" font-weight="bold">{escape(title)}</text>']
    for row, (peer, samples) in enumerate(peers.items()):
        y, median = _ROW * (row + 1.4), statistics.median(samples)
        low, high = (_LABELS + scale * value for value in (min(samples), max(samples)))
        colour = "#2b6cb0" if peer.startswith("Tenure") else "#a0aec0"
        parts += [
            f'<text x="8" y="{y + 12:.0f}">{escape(peer)}</text>',
            f'<rect x="{_LABELS}" y="{y:.0f}" width="{scale * median:.1f}" height="15" fill="{colour}"/>',
            f'<path d="M{low:.1f} {y + 7.5:.1f}H{high:.1f}" stroke="black"/>',
            f'<text x="{high + 5:.0f}" y="{y + 12:.0f}">{median:.3g}</text>',
        ]
    return "".join(parts)
