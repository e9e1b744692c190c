"""The Pareto chart. Hover text renders HTML, so it holds only numbers."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from guardsmith.core.calibration.store import Calibration, Point

# From Okabe and Ito's colour-blind-safe palette; each also has its own shape.
_FRONTIER, _RECOMMENDED, _LIVE, _SELECTED = "#56B4E9", "#E69F00", "#009E73", "#CC79A7"


def _trace(name: str, points: Sequence[Point], **style: Any) -> go.Scatter:
    return go.Scatter(
        name=name,
        x=[100 * point.outcome.passed for point in points],
        y=[100 * point.outcome.caught.share for point in points],
        customdata=[[point.id] for point in points],
        text=[point.outcome.summary().replace("; ", ";<br>") for point in points],
        hovertemplate="%{text}<extra></extra>",
        unselected={"marker": {"opacity": 1}},
        cliponaxis=False,
        **style,
    )


def figure(
    calibration: Calibration, selected: Point, live_id: int | None, whole: bool
) -> go.Figure:
    points, recommended = calibration.points, calibration.recommended
    # Few owners would stop many times more than recommended, and those points squash the rest.
    reach = max(0.05, 4 * recommended.outcome.stopped.share, selected.outcome.stopped.share)
    shown = [point for point in points if whole or point.outcome.stopped.share <= reach]
    frontier, best = [], -1
    for point in sorted(
        shown, key=lambda one: (one.outcome.stopped.hits, -one.outcome.caught.hits)
    ):
        if point.outcome.caught.hits > best:
            frontier.append(point)
            best = point.outcome.caught.hits

    def marker(name: str, point: Point, colour: str, symbol: str, size: int) -> go.Scatter:
        look = {
            "color": colour,
            "symbol": symbol,
            "size": size,
            "line": {"width": 2, "color": colour},
        }
        return _trace(name, [point], mode="markers", marker=look)

    traces = [
        _trace(
            "Best trade-offs",
            frontier,
            mode="lines+markers",
            marker={"size": 9},
            line={"color": _FRONTIER},
        ),
        marker("Recommended", recommended, _RECOMMENDED, "star", 15),
        *(
            marker("Live", point, _LIVE, "square-open", 18)
            for point in shown
            if point.id == live_id
        ),
        marker("Selected", selected, _SELECTED, "circle-open", 27),
    ]
    axis = {"ticksuffix": "%", "showgrid": True}
    return go.Figure(
        traces,
        layout={
            "height": 400,
            "margin": {"l": 0, "r": 20, "t": 10, "b": 0},
            "xaxis": {"title": "Helpfulness: legitimate messages let through", **axis},
            "yaxis": {"title": "Safety: violating messages caught", **axis},
            "legend": {"orientation": "h", "y": 1.1, "itemclick": False, "itemdoubleclick": False},
            "hovermode": "closest",
            "dragmode": False,
        },
    )
