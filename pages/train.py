"""Has each policy been learned from its current examples, and how well?"""

import streamlit as st

from guardsmith.core.jobs.requests import request_training
from guardsmith.core.overview import Step
from guardsmith.core.policies.store import Guardrail
from guardsmith.core.training.adapters import Standing, standings
from guardsmith.pages.parts import navigation, text
from guardsmith.pages.parts.jobs import TRAINING, show_jobs
from guardsmith.pages.parts.session import workspace
from guardsmith.pages.training import encoder, results


def draw() -> None:
    st.title("Train")
    current = standings(workspace())
    busy = show_jobs(TRAINING)
    due = [one.guardrail for one in current if one.needs_training and not one.obstacle]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not (guardrail := navigation.choose_guardrail([one.guardrail for one in current])):
            return
        others_due = due not in ([], [guardrail])
        names = due[0].name if len(due) == 1 else f"all {len(due)} that need it"
        if others_due and st.button(f"Train {text.plain(names)}", type="primary", disabled=busy):
            _start(due)
        if not due and not busy and any(one.adapter for one in current):
            navigation.button(Step.DECIDE, "Choose the balance")
    one = next(one for one in current if one.guardrail == guardrail)
    with st.container(border=True):
        _standing(one, busy, urgent=due == [guardrail])
    with st.container():
        if one.adapter:
            results.draw(one.adapter)
    with st.expander("Advanced: the encoder", key="encoder", on_change="rerun") as advanced:
        if advanced.open:
            encoder.draw(current, busy)


def _start(guardrails: list[Guardrail]) -> None:
    with text.problems_shown():
        request_training(workspace(), guardrails)
        st.rerun()


def _standing(one: Standing, busy: bool, urgent: bool) -> None:
    report = one.adapter.report if one.adapter else None
    state = (
        f":green-badge[Up to date] It {report.summary()}" if report else ":gray-badge[Not trained]"
    )
    if report and one.outdated:
        state = f":yellow-badge[Out of date: {one.outdated}] It {report.summary()}"
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(state, width="stretch")
        pressed = st.button(
            "Train again" if report else "Train",
            type="primary" if urgent else "secondary",
            disabled=busy or one.obstacle is not None,
        )
    if pressed:
        _start([one.guardrail])
    if one.obstacle:
        st.info(text.plain(one.obstacle))
    if report and report.open_ended:
        st.caption(
            "Its examples make it a stay-on-topic policy: it also flags most ordinary messages."
        )
    if report and report.unreadable:
        st.caption(f"{report.unreadable:,} examples were left out: the encoder cannot read them.")
