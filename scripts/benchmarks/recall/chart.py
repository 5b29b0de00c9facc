"""Recall against search time, as SVG."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

_WIDTH, _HEIGHT = 640, 360
_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 610, 45, 305
_MILLISECONDS = (0.1, 1, 10, 100, 1000)
_OURS, _OTHERS = "#0b6bcb", "#555"


@dataclass(frozen=True)
class Point:
    name: str
    milliseconds: float
    recall: float


def draw(points: Sequence[Point]) -> str:
    """The first point is drawn in colour."""
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" width="{_WIDTH}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(_LEFT, 25, "Evidence recall at 10 on LoCoMo (higher is better)", "start"),
        _text((_LEFT + _RIGHT) / 2, _HEIGHT - 12, "Median search time in milliseconds (log scale)", "middle"),
    ]
    for tick in _MILLISECONDS:
        parts += [f'<path d="M{_x(tick):.0f} {_TOP}V{_BOTTOM}" stroke="#ddd"/>']
        parts += [_text(_x(tick), _BOTTOM + 18, f"{tick:g}", "middle")]
    for share in (0, 0.2, 0.4, 0.6, 0.8, 1):
        parts += [f'<path d="M{_LEFT} {_y(share):.0f}H{_RIGHT}" stroke="#ddd"/>']
        parts += [_text(_LEFT - 8, _y(share) + 4, f"{share:.1f}", "end")]
    for place, point in enumerate(points):
        x, y, colour = _x(point.milliseconds), _y(point.recall), _OTHERS if place else _OURS
        parts.append(f'<circle cx="{x:.0f}" cy="{y:.0f}" r="5" fill="{colour}"/>')
        # Above and below in turn, so that the labels of close points stay apart.
        parts.append(
            _text(x, y + (20 if place % 2 else -11), f"{point.name} {point.recall:.2f}", "middle", colour)
        )
    return "\n".join([*parts, "</svg>\n"])


def _x(milliseconds: float) -> float:
    share = math.log(milliseconds / _MILLISECONDS[0], _MILLISECONDS[-1] / _MILLISECONDS[0])
    return _LEFT + (_RIGHT - _LEFT) * min(max(share, 0), 1)


def _y(recall: float) -> float:
    return _BOTTOM - (_BOTTOM - _TOP) * recall


def _text(x: float, y: float, words: str, anchor: str, colour: str = "#222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'
