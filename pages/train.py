"""Has each policy been learned from its current examples?"""

import streamlit as st

from guardsmith.core.jobs.requests import request_training
from guardsmith.core.overview import Step
from guardsmith.core.policies.store import Guardrail
from guardsmith.core.training.adapters import Adapter, Standing, standings
from guardsmith.pages.parts import navigation, text
from guardsmith.pages.parts.jobs import TRAINING, show_jobs
from guardsmith.pages.parts.session import workspace


def draw() -> None:
    st.title("Train")
    if not (current := standings(workspace())):
        navigation.choose_guardrail([])
        return
    busy = show_jobs(TRAINING)
    due = [one.guardrail for one in current if one.needs_training and not one.obstacle]
    with st.container():
        if len(due) > 1 and st.button(f"Train all {len(due)}", type="primary", disabled=busy):
            _start(due)
        if not due and not busy and any(one.adapter for one in current):
            navigation.button(Step.DECIDE, "Choose the balance")
    for one in current:
        with st.container(border=True):
            _standing(one, busy, urgent=due == [one.guardrail])


def _start(guardrails: list[Guardrail]) -> None:
    with text.problems_shown():
        request_training(workspace(), guardrails)
        st.rerun()


def _standing(one: Standing, busy: bool, urgent: bool) -> None:
    guardrail, adapter = one.guardrail, one.adapter
    state = ":gray-badge[Not trained]" if adapter is None else ":green-badge[Up to date]"
    if one.outdated:
        state = f":yellow-badge[Out of date: {one.outdated}]"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{text.plain(guardrail.policy.name)}** ({guardrail.stage.texts}) {state}",
            width="stretch",
        )
        pressed = st.button(
            "Train again" if adapter else "Train",
            key=f"train/{guardrail.name}",
            type="primary" if urgent else "secondary",
            disabled=busy or one.obstacle is not None,
        )
    if pressed:
        _start([guardrail])
    if one.obstacle:
        st.info(text.plain(one.obstacle))
    if adapter:
        _results(adapter)


def _results(adapter: Adapter) -> None:
    report = adapter.report
    st.markdown(f"It {report.summary()}")
    if report.open_ended:
        st.caption(
            "Its examples make it a stay-on-topic policy: it also flags most ordinary messages."
        )
    if report.unreadable:
        st.caption(f"{report.unreadable:,} examples were left out: the encoder cannot read them.")
    with st.expander("Advanced", key=f"advanced/{adapter.id}", on_change="rerun") as advanced:
        if advanced.open:
            spec = adapter.encoder.spec
            st.text(
                f"Validation AUROC {report.auroc:.3f}; the counts above are at a score of 0.5.\n"
                f"Trained on {report.trained_on:,} examples in {report.seconds:.0f} s, "
                f"{text.when(adapter.trained_at)}, "
                f"for version {adapter.guardrail.policy.version}.\n"
                f"LoRA adapter on {spec.name}, revision {spec.revision[:12]}."
            )
            epochs = range(1, len(report.training_losses) + 1)
            st.line_chart(
                {"Epoch": epochs, "Training loss": report.training_losses},
                x="Epoch",
                y="Training loss",
                height=200,
            )
