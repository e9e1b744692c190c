"""What is allowed, what is not, and where does it apply?"""

import streamlit as st

from guardsmith.core.overview import Step
from guardsmith.core.policies.drafts import PolicyDraft, discard_draft, keep_draft, load_draft
from guardsmith.core.policies.store import Policy, history, list_policies, save_policy
from guardsmith.core.policies.wording import Wording
from guardsmith.core.terms import Stage
from guardsmith.pages.parts import navigation, text
from guardsmith.pages.parts.session import workspace

# No policy can have this name.
_NEW = "+"


def draw() -> None:
    st.title("Policy")
    text.show_notice()
    policies = {policy.name: policy for policy in list_policies(workspace())}
    policy = None
    if policies:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            options = {name: name for name in policies} | {_NEW: "A new policy"}
            default = (navigation.chosen() or "").partition(":")[0]
            policy = policies.get(navigation.choose("Policy", options, default))
            if policy:
                st.button(
                    "New policy", icon=":material/add:", on_click=navigation.remember, args=(_NEW,)
                )
    _editor(policy)
    if policy:
        _versions(policy)


def _editor(policy: Policy | None) -> None:
    stored = load_draft(workspace(), policy)
    key = f"{policy and policy.version_id}/{st.session_state.get('editor resets', 0)}"
    # Widgets take their first value from the draft, and keep their own from then on.
    name = (
        policy.name
        if policy
        else st.text_input(
            "Name", stored.name, key=f"name/{key}", placeholder="investment-advice", width=420
        )
    )
    left, right = st.columns(2)
    disallowed = left.text_area(
        "What is not allowed",
        stored.disallowed,
        key=f"disallowed/{key}",
        height=170,
        placeholder="Asking what to invest in, or whether an investment is a good idea.",
    )
    allowed = right.text_area(
        "What is allowed",
        stored.allowed,
        key=f"allowed/{key}",
        height=170,
        placeholder="Asking how pension rules work, even with details of one's own situation.",
        help="Name what is close to the line and still fine. This is what keeps wrong stops rare.",
    )
    st.markdown("Where it applies. Each place has its own examples and its own threshold.")
    with st.container(horizontal=True):
        stages = [
            stage
            for stage in Stage
            if st.checkbox(
                f"{stage.texts.capitalize()} ({stage})", stage in stored.stages, f"{stage}/{key}"
            )
        ]
    draft = PolicyDraft(name, disallowed, allowed, [*stages], stored.based_on)
    edited = draft != PolicyDraft.of(policy)
    if draft != stored and edited:
        keep_draft(workspace(), policy, draft)
    elif draft != stored:
        discard_draft(workspace(), policy)

    with st.container(horizontal=True):
        saving = st.button("Save policy", type="primary" if edited or not policy else "secondary")
        if edited and st.button("Discard changes"):
            _reset(policy, "Changes discarded.")
        if policy and not edited:
            navigation.button(Step.EXAMPLES, "Add examples", policy.name)
    if saving:
        with text.problems_shown():
            wording = Wording(disallowed, allowed)
            saved = save_policy(workspace(), name, wording, stages, based_on=draft.based_on)
            navigation.remember(saved.name)
            _reset(policy, f"{saved.name} is saved as version {saved.version}.")


def _reset(policy: Policy | None, message: str) -> None:
    discard_draft(workspace(), policy)
    st.session_state["editor resets"] = st.session_state.get("editor resets", 0) + 1
    text.rerun_saying(message)


def _versions(policy: Policy) -> None:
    with st.expander(f"Versions ({policy.version})"):
        for one in history(workspace(), policy):
            about = f"by {one.author}, {text.when(one.written_at)}, for {' and '.join(one.stages)}"
            st.markdown(f"**Version {one.version}** {text.plain(about)}")
            st.text(str(one.wording))
