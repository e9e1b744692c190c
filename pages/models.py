"""Which models write and judge the examples?"""

import streamlit as st

from guardsmith.core.generation.choice import describe, find_endpoint, use_endpoint, use_local_model
from guardsmith.core.terms import Role
from guardsmith.pages.parts import text
from guardsmith.pages.parts.session import workspace

_DOES = {
    Role.GENERATOR: "Writes examples.",
    Role.JUDGE: "Gives its view of each label, with a reason.",
}


def draw() -> None:
    st.title("Models")
    st.markdown(
        "The embedded models need no account and send nothing anywhere. Any OpenAI-compatible "
        "endpoint can replace them; it is then sent your policies and some of their examples."
    )
    text.show_notice()
    for column, role in zip(st.columns(2, border=True), Role, strict=True):
        with column:
            _role(role)


def _role(role: Role) -> None:
    endpoint = find_endpoint(workspace(), role)
    st.subheader(role.capitalize())
    st.text(f"{_DOES[role]}\nNow: {describe(workspace(), role)}")
    saves = st.session_state.get("endpoint saves", 0)
    with st.form(f"endpoint/{role}", border=False):
        url = st.text_input(
            "Address",
            endpoint.url if endpoint else "",
            key=f"url/{role}",
            placeholder="http://localhost:11434/v1",
        )
        model = st.text_input("Model", endpoint.model if endpoint else "", key=f"model/{role}")
        hint = "Stored. Leave empty to keep it" if endpoint and endpoint.key else "If it needs one"
        # A new key after each save empties the box, so the secret leaves the page.
        key = st.text_input(
            "Key", type="password", key=f"key/{role}/{saves}", placeholder=hint, autocomplete="off"
        )
        submitted = st.form_submit_button("Test and use this endpoint", type="primary")
    if submitted:
        with text.problems_shown(), st.spinner("Calling the endpoint"):
            use_endpoint(workspace(), [role], url, model, key)
            st.session_state["endpoint saves"] = saves + 1
            text.rerun_saying(f"The endpoint answered, and is now the {role}.")
    if endpoint and st.button("Use the embedded model", key=f"local/{role}"):
        use_local_model(workspace(), [role])
        text.rerun_saying(f"The embedded model is now the {role}.")
