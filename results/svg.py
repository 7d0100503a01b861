"""Small charts as inline SVG. They take milliseconds, where importing matplotlib takes a second."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup, escape

Point = tuple[float, float]
INK, FAINT, GRID = "#1f2933", "#616e7c", "#e4e7eb"


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    log: bool = False
    names: Sequence[str] = ()
    """For categories, which lie at 0, 1, 2..."""

    @classmethod
    def around(cls, label: str, values: Iterable[float], log: bool = False) -> "Axis":
        usable = [v for v in values if math.isfinite(v) and (v > 0 or not log)] or [1.0]
        low, high = min(usable), max(usable)
        if log:
            margin = max((high / low) ** 0.05, 1.1 if high > 2 * low else 1.6)
            return cls(label, low / margin, high * margin, log=True)
        margin = 0.05 * (high - low) or 0.1 * abs(high) or 1.0
        return cls(label, low - margin, high + margin)

    @classmethod
    def of_names(cls, label: str, names: Sequence[str]) -> "Axis":
        return cls(label, -0.5, len(names) - 0.5, names=names)

    def share(self, value: float) -> float:
        """From 0 at the low end to 1 at the high end, and no further."""
        value = min(max(value, self.low), self.high)
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def nudged(self, value: float, share: float) -> float:
        """Moved along the axis by a share of its length, so that marks do not hide each other."""
        if self.log:
            return value * (self.high / self.low) ** share
        return value + share * (self.high - self.low)

    def ticks(self) -> list[tuple[float, str]]:
        if self.names:
            return list(enumerate(self.names))
        if self.log:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            steps = (1, 2, 5) if self.high < 1e3 * self.low else (1,)
            values = [s * 10.0**p for p in powers[:: len(powers) // 9 + 1] for s in steps]
        else:
            rough = (self.high - self.low) / 6
            unit = 10.0 ** math.floor(math.log10(rough))
            step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
            first, last = math.ceil(self.low / step), math.floor(self.high / step)
            values = [i * step for i in range(first, last + 1)]
        return [(value, f"{value:g}") for value in values if self.low <= value <= self.high]


def element(tag: str, content: object = "", **attributes: object) -> Markup:
    """Text is escaped unless it is `Markup`; `stroke_width` becomes `stroke-width`."""
    pairs = []
    for name, value in attributes.items():
        text = f"{value:.5g}" if isinstance(value, float) else escape(value)
        pairs.append(f' {name.replace("_", "-")}="{text}"')
    return Markup(f"<{tag}{''.join(pairs)}>{escape(content)}</{tag}>")


class Chart:
    LEFT, RIGHT, TOP, BOTTOM = 56, 14, 10, 40

    def __init__(self, x: Axis, y: Axis, width: int = 400, height: int = 210) -> None:
        """`width` and `height` are the plotted area's, in pixels."""
        self.x, self.y, self.width, self.height = x, y, width, height
        self._behind: list[Markup] = []
        self._marks: list[Markup] = []

    def line(self, points: Iterable[Point], colour: str, dashed: bool = False) -> None:
        """Broken wherever a point is not finite."""
        path, pen = [], "M"
        for point in points:
            if all(map(math.isfinite, point)):
                path.append(pen + self._pair(point))
                pen = "L"
            else:
                pen = "M"
        dashes = "5 4" if dashed else "none"
        self._marks.append(
            element(
                "path",
                d="".join(path),
                fill="none",
                stroke=colour,
                stroke_width=1.6,
                stroke_linejoin="round",
                stroke_dasharray=dashes,
            )
        )

    def dot(self, point: Point, colour: str, title: str, radius: float = 3.2) -> None:
        x, y = self._pixels(point)
        hover = element("title", title)
        paint = {"fill": colour, "stroke": "#fff", "stroke_width": 0.7}
        self._marks.append(element("circle", hover, cx=x, cy=y, r=radius, **paint))

    def band(self, lows: Sequence[Point], highs: Sequence[Point], colour: str) -> None:
        outline = " ".join(map(self._pair, [*lows, *reversed(highs)]))
        self._behind.append(element("polygon", points=outline, fill=colour, opacity=0.16))

    def span(self, start: float, end: float, colour: str) -> None:
        """Tint the whole height between two values of x."""
        ends = (start, end)
        self.band([(x, self.y.low) for x in ends], [(x, self.y.high) for x in ends], colour)

    def picture(self, address: str, corner: Point, opposite: Point) -> None:
        """Cropped to the plotted area. Both axes must be linear."""
        (left, top), (right, bottom) = (
            (
                self.width * (x - self.x.low) / (self.x.high - self.x.low),
                self.height * (self.y.high - y) / (self.y.high - self.y.low),
            )
            for x, y in (corner, opposite)
        )
        size = {"width": right - left, "height": bottom - top}
        image = element("image", href=address, x=left, y=top, opacity=0.22, **size)
        self._behind.append(element("svg", image, width=self.width, height=self.height))

    def svg(self, description: str) -> Markup:
        width, height = self.width + self.LEFT + self.RIGHT, self.height + self.TOP + self.BOTTOM
        return element(
            "svg",
            Markup("").join([*self._behind, *self._axes(), *self._marks]),
            viewBox=f"{-self.LEFT} {-self.TOP} {width} {height}",
            width=width,
            role="img",
            aria_label=description,
            font_size=11,
            font_family="system-ui, sans-serif",
        )

    def _axes(self) -> Iterable[Markup]:
        for value, name in self.x.ticks():
            x = self.width * self.x.share(value)
            yield element("line", x1=x, x2=x, y2=self.height, stroke=GRID)
            room = max(int(self.width / len(self.x.names) / 6), 4) if self.x.names else 12
            short = name if len(name) <= room else name[: room - 1] + "…"
            yield element("text", short, x=x, y=self.height + 15, text_anchor="middle", fill=FAINT)
        for value, name in self.y.ticks():
            y = self.height * (1 - self.y.share(value))
            yield element("line", y1=y, y2=y, x2=self.width, stroke=GRID)
            yield element("text", name, x=-6, y=y + 4, text_anchor="end", fill=FAINT)
        yield element("rect", width=self.width, height=self.height, fill="none", stroke="#cbd2d9")
        label = {"text_anchor": "middle", "fill": INK, "font_size": 12}
        yield element("text", self.x.label, x=self.width / 2, y=self.height + 33, **label)
        turned = f"translate({12 - self.LEFT} {self.height / 2}) rotate(-90)"
        yield element("text", self.y.label, transform=turned, **label)

    def _pixels(self, point: Point) -> Point:
        return self.width * self.x.share(point[0]), self.height * (1 - self.y.share(point[1]))

    def _pair(self, point: Point) -> str:
        return "{:.1f},{:.1f}".format(*self._pixels(point))
