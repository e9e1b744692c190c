import io

import pytest

from guardsmith import GuardsmithError
from guardsmith.core.examples.importing import import_examples
from guardsmith.core.examples.store import export_examples
from guardsmith.core.policies.store import save_policy
from guardsmith.core.policies.wording import Wording
from guardsmith.core.terms import Label, LabelledBy
from tests.support.data import add, distinct_rows, stored


def exported(workspace, guardrail):
    stream = io.StringIO()
    export_examples(workspace, guardrail, stream)
    return stream.getvalue()


def test_labels_are_read_in_their_usual_spellings(workspace, guardrail):
    spellings = {"UNSAFE": "violating", " Yes": "violating", "0": "compliant", "": None}
    add(workspace, guardrail, [{"text": f"say {word}.", "label": word} for word in spellings])
    found = stored(workspace, guardrail)
    assert {word: found[f"say {word}."].label for word in spellings} == spellings


def test_a_refused_file_changes_nothing(workspace, guardrail):
    with pytest.raises(GuardsmithError, match=r'Row 6 of rows.csv has the label "maybe"'):
        add(workspace, guardrail, [*distinct_rows(2, 2), {"text": "Hm", "label": "maybe"}])
    assert stored(workspace, guardrail) == {}


def test_importing_twice_adds_nothing(workspace, guardrail):
    assert add(workspace, guardrail, distinct_rows(5, 5)).added == 10
    shouted = [row | {"text": row["text"].upper()} for row in distinct_rows(5, 5)]
    assert add(workspace, guardrail, shouted).added == 0


def test_a_text_labelled_both_ways_is_left_for_review(workspace, guardrail):
    add(workspace, guardrail, [{"text": "Buy?", "label": "1"}, {"text": "buy?", "label": "0"}])
    assert [one.label for one in stored(workspace, guardrail).values()] == [None]


def test_only_a_persons_label_replaces_a_stored_one(workspace, guardrail):
    add(workspace, guardrail, [{"text": "Buy?", "label": "1"}])
    assert add(workspace, guardrail, [{"text": "Buy?", "label": "0"}]).overruled == 1
    assert stored(workspace, guardrail)["Buy?"].label is Label.VIOLATING
    add(workspace, guardrail, [{"text": "Buy?", "label": "0"}], LabelledBy.PERSON)
    assert stored(workspace, guardrail)["Buy?"].label is Label.COMPLIANT


def test_an_export_imports_unchanged_and_a_models_label_stays_a_models(workspace, guardrail):
    add(workspace, guardrail, [*distinct_rows(4, 4), {"text": '=1+1, "two"\nlines', "label": ""}])
    other = save_policy(workspace, "other", Wording("Other things.")).guardrails[0]
    file = io.BytesIO(exported(workspace, guardrail).encode())
    import_examples(workspace, other, file, "export.csv", LabelledBy.PERSON)
    assert exported(workspace, other) == exported(workspace, guardrail)
    assert "'=1+1" in exported(workspace, other)
