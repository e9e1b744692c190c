"""Would another encoder do better on these examples?"""

from collections.abc import Sequence

import streamlit as st

from guardsmith.core.jobs.requests import request_comparison, request_switch
from guardsmith.core.training.adapters import Standing
from guardsmith.core.training.encoders import CANDIDATES, encoder_name
from guardsmith.core.training.trials import Trial, trials
from guardsmith.pages.parts import text
from guardsmith.pages.parts.session import workspace


def draw(current: Sequence[Standing], busy: bool) -> None:
    in_use, tried = encoder_name(workspace()), trials(workspace(), current)
    st.markdown(
        "The encoder is the pretrained model that reads each message for all policies. "
        f"Yours is **{text.plain(in_use)}**."
    )
    others = [
        name for name in dict.fromkeys([*CANDIDATES, *(t.encoder for t in tried)]) if name != in_use
    ]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.multiselect(
            "Compare it with",
            others,
            [name for name in others if name in CANDIDATES],
            lambda name: name.rpartition("/")[2],
            accept_new_options=True,
            help="Or type any name on Hugging Face, or a folder's path.",
        )
        comparing = st.button("Compare", disabled=busy or not chosen)
    notes = (f"{name.rpartition('/')[2]}: {about}." for name, about in CANDIDATES.items())
    st.caption(text.plain("\n".join(notes)))
    _table(tried, in_use)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Switch to", others, None, accept_new_options=True)
        switching = st.button("Switch and retrain all", disabled=busy or not name)
    st.caption("What is live stays as it is until you sign off again.")
    with text.problems_shown():
        if comparing:
            request_comparison(workspace(), chosen)
            st.rerun()
        if switching and name:
            request_switch(workspace(), name)
            st.rerun()


def _table(tried: Sequence[Trial], in_use: str) -> None:
    rows = [
        {
            "Encoder": one.encoder + " (in use)" * (one.encoder == in_use),
            "Accuracy": round(one.auroc, 3),
            "Weakest policy": "{} ({:.3f})".format(*min(one.aurocs.items(), key=lambda p: p[1])),
            "Examples read": str(one.readable),
            "ms a message": round(one.milliseconds, 1),
            "MB": round(one.megabytes),
        }
        for one in tried
        if not one.problem
    ]
    if rows:
        st.dataframe(rows, hide_index=True)
        st.caption(
            "Accuracy is the mean AUROC on your validation examples: 1 is perfect and 0.5 is "
            "guessing. With a few hundred examples, a gap under 0.01 means little."
        )
    for one in tried:
        if one.problem:
            st.warning(text.plain(one.problem))
