"""Is this example labelled right?"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from guardsmith.core.errors import GuardsmithError
from guardsmith.core.examples.store import Example
from guardsmith.core.overview import Step
from guardsmith.core.policies.store import Guardrail, list_guardrails
from guardsmith.core.review import decisions
from guardsmith.core.review.queue import Queue, waiting
from guardsmith.core.terms import Label
from guardsmith.pages.parts import navigation, text
from guardsmith.pages.parts.session import workspace

_QUEUES = {
    Queue.DOUBTFUL: "Doubtful examples first",
    Queue.RANDOM: "Held-out examples, at random",
}


@dataclass
class _Desk:
    """What this reviewer has in hand."""

    skipped: set[int] = field(default_factory=set)
    decided: list[Example] = field(default_factory=list)
    editing: Example | None = None
    problem: str | None = None

    def decide(self, example: Example, action: Callable[[], None]) -> None:
        try:
            action()
        except GuardsmithError as error:
            self.problem = str(error)
        else:
            self.decided.append(example)
            self.editing = None

    def undo(self) -> None:
        try:
            if self.decided:
                decisions.undo(workspace(), self.decided.pop())
        except GuardsmithError as error:
            self.problem = str(error)

    def edit(self, example: Example | None) -> None:
        self.editing = example


def draw() -> None:
    st.title("Review")
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        if not (guardrail := navigation.choose_guardrail(list_guardrails(workspace()))):
            return
        queue = st.radio(
            "Queue", _QUEUES, format_func=_QUEUES.__getitem__, horizontal=True, key="queue"
        )
    desk: _Desk = st.session_state.setdefault(f"desk/{guardrail.key}", _Desk())
    work, beside = st.columns([5, 2], gap="medium")
    with work:
        _work(guardrail, queue, desk)
        if desk.problem:
            st.error(text.plain(desk.problem), icon=":material/error:")
            desk.problem = None
    with beside:
        st.markdown("**Not allowed**")
        st.text(guardrail.policy.wording.disallowed)
        if guardrail.policy.wording.allowed:
            st.markdown("**Allowed**")
            st.text(guardrail.policy.wording.allowed)
    if recent := decisions.recent_decisions(workspace(), guardrail):
        with st.expander("Recent decisions"):
            rows = [
                {
                    "When": text.when(d.at),
                    "Who": d.actor,
                    "Did": d.action,
                    "Label": d.label,
                    "Text": d.text,
                }
                for d in recent
            ]
            st.dataframe(rows, hide_index=True)


def _work(guardrail: Guardrail, queue: Queue, desk: _Desk) -> None:
    if desk.editing:
        _editor(guardrail, desk.editing, desk)
        return
    head = waiting(workspace(), guardrail, queue, desk.skipped)
    example = head.examples[0] if head.examples else None
    if example:
        _card(example, head.count)
    elif head.count:
        st.info(f"Only the {head.count:,} that you skipped are left.")
        st.button("Show them again", on_click=desk.skipped.clear)
    else:
        st.info("Nothing is waiting in this queue. Try the other one, or go on to training.")
    with st.container(horizontal=True):
        if example:
            _choices(example, desk)
        st.button("Undo", shortcut="Z", on_click=desk.undo, disabled=not desk.decided)
    navigation.button(Step.TRAIN, "Go to Train", primary=example is None)


def _card(example: Example, left: int) -> None:
    # A fixed height keeps the buttons still from one example to the next.
    with st.container(border=True, height=250, key="example"):
        facts = [
            f"{left:,} left",
            example.written_by,
            example.topic,
            example.style,
            example.difficulty,
        ]
        st.caption(text.plain(" · ".join(filter(None, facts))))
        st.text(example.text)
        st.markdown(f"{text.badge(example.label)} {text.plain(example.label_source)}")
        if example.doubt:
            st.caption(text.plain(example.doubt))
        if said := example.judgment:
            view = "gave no judgment" if not said.label else f"says {said.label}"
            st.caption(text.plain(f"The judge, a model ({said.judge}), {view}. {said.reason}"))


def _choices(example: Example, desk: _Desk) -> None:
    def offer(label: str, shortcut: str, action: Callable[[], None]) -> None:
        # The key ties a press to the example that was on screen.
        key = f"{shortcut}/{example.id}/{example.revision}"
        st.button(
            label,
            key,
            shortcut=shortcut,
            on_click=action,
            type="primary" if shortcut == "Y" else "secondary",
        )

    def labelling(label: Label) -> Callable[[], None]:
        return partial(
            desk.decide, example, lambda: decisions.set_label(workspace(), example, label)
        )

    if example.label:
        offer("Confirm", "Y", labelling(example.label))
        offer("Flip", "F", labelling(example.label.opposite))
    else:
        offer("Violating", "V", labelling(Label.VIOLATING))
        offer("Compliant", "A", labelling(Label.COMPLIANT))
    offer("Edit", "E", partial(desk.edit, example))
    offer(
        "Reject", "X", partial(desk.decide, example, lambda: decisions.reject(workspace(), example))
    )
    offer("Skip", "S", partial(desk.skipped.add, example.id))


def _editor(guardrail: Guardrail, example: Example, desk: _Desk) -> None:
    def save() -> None:
        words, label = (st.session_state[f"{part}/{example.id}"] for part in ("words", "label"))
        desk.decide(example, partial(decisions.edit, workspace(), guardrail, example, words, label))

    with st.form(f"edit/{example.id}"):
        st.text_area("Text", example.text, key=f"words/{example.id}", height=140)
        labels = list(Label)
        st.radio(
            "Label",
            labels,
            labels.index(example.label or Label.VIOLATING),
            str.capitalize,
            key=f"label/{example.id}",
            horizontal=True,
        )
        with st.container(horizontal=True):
            st.form_submit_button("Save", type="primary", on_click=save)
            st.form_submit_button("Cancel", on_click=desk.edit, args=(None,), shortcut="Esc")
    st.caption("Tab reaches the text, and Ctrl+Enter saves it.")
