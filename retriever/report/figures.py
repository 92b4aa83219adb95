"""Plots, drawn by Matplotlib without its global state."""

import io
import textwrap
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from retriever.arrays import Array
from retriever.classify.calibration import DEFAULT_MAX_ERROR
from retriever.imaging.scan import OWN_PICTURE
from retriever.lots.comparison import NO_SUPPLIER, Comparison
from retriever.report.conclusions import of_map
from retriever.report.lettering import Lettering
from retriever.report.pictures import PALETTE, class_colours, square
from retriever.study.explain import Explanation
from retriever.study.overview import Cell, Overview
from retriever.study.scores import Confusion, Score
from retriever.text import counted

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A label may hold dollar signs.
    "svg.hashsalt": "retriever",
    "svg.fonttype": "none",  # Real text, which the viewer sets in a font that has its letters.
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "legend.frameon": False,
}
MOSAIC_PIXELS = 1100
MOST_NAMED = 30
NUMBERED = "A number in brackets is a name that no font here could draw; the command listed them."
CAPTION_POINTS = 9
Draw = Callable[[Figure, Lettering], str | None]
"""Draws on the figure, with every name passed through the lettering. May return a caption."""


def render(draw: Draw, kind: str, provenance: str = "") -> tuple[bytes, dict[str, str]]:
    """The figure as `png` or `svg`, and the numbers of any names that it could not spell."""
    buffer, spelled = io.BytesIO(), Lettering(viewer_sets_text=kind == "svg")
    # The warnings are of glyphs that the font lacks, which an SVG leaves to its viewer.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(5, 3.6), dpi=110, layout="constrained")
        lines = [draw(figure, spelled), " ".join(map(spelled, provenance.split()))]
        lines.append(NUMBERED if spelled.key else None)
        letters = int(figure.get_figwidth() * 72 / (0.56 * CAPTION_POINTS))
        if caption := "\n".join(textwrap.fill(line, letters) for line in lines if line):
            figure.supxlabel(caption, x=0.01, ha="left", size=CAPTION_POINTS, color="#444")
        matplotlib.rcParams["font.family"] = spelled.families
        for text in figure.findobj(Text):
            text.set_fontfamily(spelled.families)
        figure.savefig(
            buffer, format=kind, metadata=dict([OWN_PICTURE]) if kind == "png" else {"Date": None}
        )
    return buffer.getvalue(), spelled.key


def _legend(on: Axes, colours: Iterable[str], names: Iterable[str], **options: Any) -> None:
    on.legend([Patch(color=colour) for colour in colours], list(names), **options)


def _in_percent(axis: Axis, ticks: int = 5) -> None:
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):g}%")


def confusion(table: Confusion) -> Draw:
    def draw(figure: Figure, spelled: Lettering) -> None:
        counts, size = np.array(table.counts), len(table.names)
        inches = min(11, 3.4 + 0.38 * size)
        figure.set_size_inches(inches, inches)
        axes = figure.add_subplot(title=table.title, xlabel="taken for", ylabel="labelled")
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.spines[:].set_visible(False)
        if size <= 3 * MOST_NAMED:
            names, font = [spelled(name) for name in table.names], 9 if size <= MOST_NAMED else 6
            axes.set_xticks(
                range(size), names, rotation=45, ha="right", rotation_mode="anchor", size=font
            )
            axes.set_yticks(range(size), names, size=font)
        for row, column in np.argwhere(counts) if size <= MOST_NAMED else ():
            ink = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", color=ink, size=9)

    return draw


def accepted_against_error(scores: list[Score]) -> Draw:
    def draw(figure: Figure, spelled: Lettering) -> None:
        axes = figure.add_subplot(
            xlabel="share left unchecked, the surest first", ylabel="wrong among them"
        )
        colours = [axes.plot(*np.array(score.curve).T)[0].get_color() for score in scores]
        axes.axhline(DEFAULT_MAX_ERROR, color="grey", linestyle=":")
        axes.set(xlim=(0, 1), ylim=(-0.002, None), title="Mistakes against checking")
        for axis in (axes.xaxis, axes.yaxis):
            _in_percent(axis, 6)
        _legend(
            axes,
            [str(colour) for colour in colours],
            [spelled(score.name) for score in scores],
            loc="upper center",
        )

    return draw


def accuracies(scores: list[Score]) -> Draw:
    def draw(figure: Figure, spelled: Lettering) -> None:
        figure.set_size_inches(5, 1.2 + 0.45 * len(scores))
        axes = figure.add_subplot(title="Accuracy, with 95% intervals")
        for row, score in enumerate(scores):
            (line,) = axes.plot(score.interval, [row, row], linewidth=3, alpha=0.5)
            axes.plot(score.accuracy, row, "o", color=line.get_color())
        axes.set_yticks(range(len(scores)), [spelled(score.name) for score in scores])
        axes.set_ylim(len(scores) - 0.5, -0.5)
        _in_percent(axes.xaxis)

    return draw


def principal_components(explanation: Explanation, classes: Sequence[str]) -> Draw:
    """Two of the `classes` have their colours of the map. A level of their names has none there."""
    known, sides = class_colours(classes), (explanation.first, explanation.second)
    colours = [known[name] for name in sides] if known.keys() >= {*sides} else PALETTE[:2]

    def draw(figure: Figure, spelled: Lettering) -> str:
        figure.set_size_inches(7.5, 6.1)
        first, second, *words = map(
            spelled, [explanation.first, explanation.second, *explanation.words]
        )
        axes = figure.add_subplot(
            xlabel="first principal component", ylabel="second principal component"
        )
        for points, colour in zip(explanation.points, colours, strict=False):
            axes.scatter(points[:, 0], points[:, 1], s=16, alpha=0.6, color=colour, linewidths=0)
        arrows = explanation.loadings[:5]
        reach = np.abs(np.vstack(explanation.points)).max(axis=0).min()
        arrows = arrows * reach / max(np.abs(arrows).max(), 1e-9)
        taken: list[Array] = []
        for difference, tip in zip(explanation.differences, arrows, strict=False):
            axes.annotate("", tuple(tip), (0, 0), arrowprops={"arrowstyle": "->", "color": "#333"})
            place = 1.05 * tip
            while any(
                (np.abs(place - other) < reach * np.array([0.8, 0.09])).all() for other in taken
            ):
                place = place - [0, 0.1 * reach]
            taken.append(place)
            axes.text(
                place[0],
                place[1],
                spelled(difference.feature),
                ha="left" if tip[0] > 0 else "right",
                va="center",
            )
            axes.update_datalim([1.5 * place])
        axes.autoscale_view()
        named = replace(explanation, first=first, second=second, words=words)
        axes.set_title(named.sentence, wrap=True)
        _legend(axes, colours, [first, second])
        return (
            "Each dot is an image. The further apart the two colours lie, the better plain "
            "features tell the classes apart. An arrow points the way in which its feature grows. "
            "The axes are the two blends of features in which the images differ most."
        )

    return draw


def kohonen_map(overview: Overview, pixels: Callable[[Cell, int], Array | None]) -> Draw:
    """The mosaic of typical images, framed in their class's colour, beside the U-matrix."""
    side, colours = overview.side, class_colours(overview.classes)
    tile = min(160, MOSAIC_PIXELS // side)
    mosaic = np.full((side, tile, side, tile, 3), 255, np.uint8)
    rim, missing = 1 + (max(2, tile // 22) if colours else 0), 0
    for cell in overview.cells:
        place = mosaic[cell.number // side, :, cell.number % side]
        place[1:-1, 1:-1] = 255 * np.array(to_rgb(colours.get(cell.label or "", "#f0f0f0")))
        if cell.count:
            missing += (rgb := pixels(cell, 2 * tile)) is None
            place[rim:-rim, rim:-rim] = square(rgb, tile - 2 * rim)
    mixed = [divmod(cell.number, side) for cell in overview.cells if len(cell.labels) > 1]

    def draw(figure: Figure, spelled: Lettering) -> str:
        figure.set_size_inches(13.2, 11)
        grid = figure.add_gridspec(2, 2, width_ratios=[10, 3], height_ratios=[3, 7])
        axes, small, key = (
            figure.add_subplot(part) for part in (grid[:, 0], grid[0, 1], grid[1, 1])
        )
        axes.imshow(mosaic.reshape(side * tile, side * tile, 3))
        rows, columns = tile * (np.reshape(mixed, (-1, 2)) + np.array([0.17, 0.83])).T
        axes.scatter(columns, rows, s=(tile / 9) ** 2 + 12, color="gold", edgecolors="black")
        small.imshow(overview.ridges, cmap="bone_r", vmax=1)
        small.set_title("Borders: dark where looks change sharply", size=10)
        if 0 < len(colours) <= MOST_NAMED:
            _legend(key, colours.values(), map(spelled, colours), loc="upper left", fontsize=12)
        for part in (axes, small, key):
            part.set_axis_off()
        finding, steps = of_map(overview, spelled)
        figure.suptitle("\n".join([finding, *steps]), x=0.01, ha="left", wrap=True)
        caption = "Each cell shows its most typical image, or is empty."
        caption += " A frame has the colour of its cell's commonest class." * bool(colours)
        if missing:
            caption += (
                f" In {counted(missing, 'darker grey cell')}, that file was moved or deleted."
            )
        return caption

    return draw


def lots_compared(comparison: Comparison) -> Draw:
    """Each lot by its date and the weekly mean, beside each supplier's lots together."""
    suppliers, weeks = comparison.by("supplier"), comparison.by("week")
    colours = class_colours([one.name for one in suppliers])

    def draw(figure: Figure, spelled: Lettering) -> str:
        figure.set_size_inches(11, max(5, min(12, 0.3 * len(suppliers))))
        time, side = figure.subplots(1, 2, width_ratios=[3, 2])
        time.set_title(f"Share of {spelled(comparison.what)} in each lot, with its 95% interval")
        at_day: Counter[str | None] = Counter()
        for lot in comparison.compared:
            if found := comparison.estimate(lot):
                # The lots of one day stand side by side.
                day: Any = date2num(date.fromisoformat(lot.date or ""))
                day += 0.9 * (1 - 0.8 ** at_day[lot.date])
                at_day[lot.date] += 1
                colour = colours[lot.supplier or NO_SUPPLIER]
                time.plot([day, day], found[1:], color=colour, alpha=0.45, linewidth=2)
                time.plot(
                    day,
                    found[0],
                    "X" if lot.result == "fail" else "o",
                    color=colour,
                    markersize=7,
                    clip_on=False,
                )
        for week in weeks:
            monday = date2num(date.fromisoformat(week.name))
            time.plot([monday, monday + 7], [week.share] * 2, color="#444", linewidth=1)
        marks = [
            Line2D([], [], color="#444", linewidth=1),
            Line2D([], [], color="#444", marker="X", linestyle=""),
        ]
        time.legend(marks, ["the week's lots together", "a lot that failed"], loc="upper left")
        time.xaxis.set_major_locator(days := AutoDateLocator(minticks=3, maxticks=8))
        time.xaxis.set_major_formatter(ConciseDateFormatter(days))
        time.set_ylim(0, 1.2 * time.get_ylim()[1])
        for row, one in enumerate(suppliers):
            side.barh(row, one.share, 0.6, color=colours[one.name])
            side.plot([one.low, one.high], [row, row], color="#444", linewidth=1)
        names = [f"{spelled(one.name)}\n{one.failed} of {one.lots} failed" for one in suppliers]
        side.set_yticks(range(len(names)), names)
        side.set(title="By supplier", ylim=(len(names) - 0.4, -0.6), xlim=(0, None))
        for axis in (time.yaxis, side.xaxis):
            _in_percent(axis)
        return (
            f"{counted(len(comparison.compared), 'lot')}. A dot is one lot, in its supplier's "
            "colour. Its line is the range that holds the true share about 95 times in 100, so "
            "lots or suppliers whose lines overlap may not really differ. "
            + " ".join(map(spelled, comparison.left_out.split()))
        ).strip()

    return draw
