"""Draws the times of a race as a bar chart in SVG."""

from benchmarks import markdown
from benchmarks.race import Times

_COLOURS = ("#d97706", "#64748b", "#cbd5e1")
_WIDTH, _LEFT, _TOP, _BASE = 880, 60, 44, 284
_RULES = 4


def bars(times: Times) -> str:
    """Draw a group of bars for each query, with each engine's total in the legend."""
    longest = max(max(row) for row in times.medians.values())
    step = next(s for s in (0.05, 0.1, 0.25, 0.5, 1, longest) if s * _RULES >= longest)
    scale = (_BASE - _TOP) / (step * _RULES)
    group = (_WIDTH - _LEFT) / len(times.medians)
    bar = group / (len(times.engines) + 1)

    parts = [_box(0, 0, _WIDTH, _BASE + 28, "white")]
    for rule in range(_RULES + 1):
        y = _BASE - rule * step * scale
        parts += [_box(_LEFT, y, _WIDTH - _LEFT, 1, "#e2e8f0")]
        parts += [_text(_LEFT - 8, y + 4, markdown.seconds(rule * step), "end")]
    for place, (number, row) in enumerate(times.medians.items()):
        left = _LEFT + place * group + bar / 2
        for at, (seconds, colour) in enumerate(zip(row, _COLOURS, strict=False)):
            height = seconds * scale
            parts += [_box(left + at * bar, _BASE - height, bar, height, colour, "bar")]
        parts += [_text(left + (group - bar) / 2, _BASE + 18, f"Q{number}", "middle")]
    for at, (name, total) in enumerate(zip(times.engines, times.totals(), strict=True)):
        left = _LEFT + at * 220
        parts += [_box(left, 12, 12, 12, _COLOURS[at])]
        parts += [_text(left + 18, 22, f"{name}: {markdown.seconds(total)} in all", "start")]
    frame = f'viewBox="0 0 {_WIDTH} {_BASE + 28}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])


def _box(x: float, y: float, width: float, height: float, fill: str, kind: str = "frame") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect class="{kind}" {place} fill="{fill}"/>'


def _text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{words}</text>'
