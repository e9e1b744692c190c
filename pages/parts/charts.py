"""Small charts of numbers."""

from collections.abc import Mapping

import plotly.graph_objects as go
import streamlit as st


def line_chart(across: str, up: str, points: Mapping[int, float]) -> None:
    trace = go.Scatter(
        x=list(points),
        y=list(points.values()),
        line={"color": "#56B4E9"},
        hovertemplate="%{x}: %{y:.3f}<extra></extra>",
    )
    layout = {
        "height": 230,
        "margin": {"l": 0, "r": 10, "t": 10, "b": 0},
        "xaxis": {"title": across, "tickformat": "d", "tickvals": list(points)},
        "yaxis": {"title": up},
        "dragmode": False,
    }
    st.plotly_chart(go.Figure(trace, layout), config={"displayModeBar": False})
