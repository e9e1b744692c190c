"""What does the live configuration do with this message?"""

import streamlit as st

from guardsmith.core.overview import Step
from guardsmith.core.serving.guard import Guard, Verdict
from guardsmith.core.signoff.live import Signoff, find_live
from guardsmith.core.terms import Stage
from guardsmith.pages.parts import navigation, text
from guardsmith.pages.parts.session import workspace

_USE = """from guardsmith import Guard

guard = Guard.load("bundle")
if guard.check(message).action != "allow":
    ...  # do not pass the message on
"""


@st.cache_resource(max_entries=1, show_spinner="Loading the live configuration")
def _guard(configuration: str, _live: Signoff) -> Guard:
    return _live.guard(workspace())


def draw() -> None:
    st.title("Check")
    if (live := find_live(workspace())) is None:
        st.info("Nothing is live yet. Sign off a point, then try messages here.")
        navigation.button(Step.DECIDE, "Go to Decide")
        return
    guard = _guard(live.configuration, live)
    st.caption(text.plain(f"Live: {live.summary()}"))
    stages = [stage for stage in Stage if guard.thresholds(stage)]
    with st.form("try"):
        message = st.text_area("Try a message", placeholder="Type what a user might send")
        stage = stages[0]
        if len(stages) > 1:
            stage = st.radio(
                "Check it as",
                stages,
                format_func=lambda one: one.texts.capitalize(),
                horizontal=True,
            )
        submitted = st.form_submit_button("Check", type="primary")
    with st.container():
        if submitted:
            _verdict(guard.check(message, stage), guard.thresholds(stage))
    with st.expander("Use it in your chatbot"):
        st.code("guardsmith export bundle", "bash")
        st.code(_USE, "python")


def _verdict(verdict: Verdict, thresholds: dict[str, float]) -> None:
    explanation = text.plain(verdict.explanation)
    if verdict.action == "allow":
        st.info(f"**Allowed.** {explanation}", icon=":material/check:")
    else:
        st.warning(f"**Blocked.** {explanation}", icon=":material/block:")
    if verdict.no_judgment:
        return
    rows = [
        {
            "Policy": name,
            "Score": score,
            "Triggers from": thresholds[name],
            "Triggered": "yes" if name in verdict.triggered else "no",
        }
        for name, score in sorted(verdict.scores.items(), key=lambda item: -item[1])
    ]
    columns = {
        "Score": st.column_config.ProgressColumn(format="%.3f", min_value=0, max_value=1),
        "Triggers from": st.column_config.NumberColumn(format="%.3f"),
    }
    st.dataframe(rows, hide_index=True, column_config=columns)
