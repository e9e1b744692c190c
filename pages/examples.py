"""Does this policy have enough examples?"""

import io
from functools import partial

import streamlit as st

from guardsmith.core.examples.importing import import_examples
from guardsmith.core.examples.store import export_examples, newest_examples, tally_examples
from guardsmith.core.examples.tables import FILE_TYPES
from guardsmith.core.generation.choice import describe, find_endpoint
from guardsmith.core.generation.plan import MAX_COUNT
from guardsmith.core.jobs.requests import request_generation
from guardsmith.core.jobs.store import JobKind
from guardsmith.core.overview import Step
from guardsmith.core.policies.store import Guardrail, list_guardrails
from guardsmith.core.terms import Label, LabelledBy, Role
from guardsmith.core.workspace import Workspace
from guardsmith.pages.parts import navigation, text
from guardsmith.pages.parts.jobs import show_jobs
from guardsmith.pages.parts.session import workspace

_SHOWN = 300
_LABELLERS = {
    LabelledBy.UNKNOWN: "I don't know",
    LabelledBy.PERSON: "People",
    LabelledBy.MODEL: "A model",
}


def draw() -> None:
    st.title("Examples")
    if not (guardrail := navigation.choose_guardrail(list_guardrails(workspace()))):
        return
    generating, importing = st.tabs(["Generate", "Import a file"])
    with generating:
        _generate(guardrail)
    with importing:
        _import(guardrail)
    text.show_notice()
    show_jobs([JobKind.GENERATE], beneath=partial(_table, guardrail))


def _generate(guardrail: Guardrail) -> None:
    with st.form("generate", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            count = st.number_input("How many", 1, MAX_COUNT, 100, step=20, width=150)
            topics = st.text_input(
                "Topics, separated by commas", placeholder="Leave empty, and the model chooses"
            )
            submitted = st.form_submit_button("Generate examples", type="primary")
        note = " ".join(f"{role.capitalize()}: {describe(workspace(), role)}." for role in Role)
        if not find_endpoint(workspace(), Role.GENERATOR):
            note += (
                " The embedded models are a download of several GB, slow without a GPU, and often "
                "wrong. The Models page connects a stronger one."
            )
        st.caption(text.plain(note))
    if submitted:
        with text.problems_shown():
            request_generation(workspace(), guardrail, count, topics.split(","))


def _import(guardrail: Guardrail) -> None:
    with st.form("import", border=False):
        upload = st.file_uploader(
            'A "text" column and, if they are labelled, a "label" column: violating or compliant '
            "(1 or yes means violating)",
            FILE_TYPES,
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            by = st.radio(
                "Who gave the labels?",
                _LABELLERS,
                format_func=_LABELLERS.__getitem__,
                horizontal=True,
            )
            submitted = st.form_submit_button("Import", type="primary")
    if submitted and upload is None:
        st.error("Choose a file first.", icon=":material/error:")
    elif submitted and upload:
        with text.problems_shown(), st.spinner("Importing"):
            file = io.BytesIO(upload.getvalue())
            text.rerun_saying(
                import_examples(workspace(), guardrail, file, upload.name, by).summary()
            )


def _as_csv(opened: Workspace, guardrail: Guardrail) -> bytes:
    stream = io.StringIO()
    export_examples(opened, guardrail, stream)
    # The byte-order mark tells Excel that it is UTF-8.
    return stream.getvalue().encode("utf-8-sig")


def _table(guardrail: Guardrail) -> None:
    tally = tally_examples(workspace())[guardrail.key]
    if not (total := tally.rows.total()):
        st.info("No examples yet. Generate or import some: about 150 of each label works well.")
        return
    counts = ", ".join(f"{tally.count(label):,} {label}" for label in Label)
    unlabelled = f", {tally.count(None):,} without a label" if tally.count(None) else ""
    by_people = tally.by_people.total()
    st.markdown(f"**{total:,} examples:** {counts}{unlabelled}. People labelled {by_people:,}.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        wanted = st.text_input(
            "Search", placeholder="Search the examples", label_visibility="collapsed"
        )
        name = f"{guardrail.policy.name}-{guardrail.stage}.csv"
        st.download_button("Export CSV", partial(_as_csv, workspace(), guardrail), name, "text/csv")
        navigation.button(Step.REVIEW, "Review them", primary=False)
    examples = newest_examples(workspace(), guardrail, _SHOWN, wanted)
    rows = [
        {
            "Text": one.text,
            "Label": one.label or "",
            "Label from": one.label_source,
            "Judge": (one.judgment.label or "no judgment") if one.judgment else "",
            "Topic": one.topic,
            "Phrasing": one.style,
            "Difficulty": one.difficulty,
            "Used for": one.side,
            "Text from": one.written_by,
            "Judge's reason": one.judgment.reason if one.judgment else "",
        }
        for one in examples
    ]
    st.dataframe(
        rows, hide_index=True, column_config={"Text": st.column_config.TextColumn(width=480)}
    )
    if len(examples) == _SHOWN:
        st.caption(f"The newest {_SHOWN} are shown. Search or export to see the rest.")
