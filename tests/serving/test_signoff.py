import pytest

from guardsmith import GuardsmithError
from guardsmith.core.calibration.store import latest_calibration
from guardsmith.core.overview import Step, overview
from guardsmith.core.policies.store import save_policy
from guardsmith.core.policies.wording import Wording
from guardsmith.core.signoff.approve import sign_off
from guardsmith.core.signoff.live import find_live, require_live, signoffs
from tests.support.data import ADVICE, add, distinct_rows


def test_nothing_is_live_before_a_sign_off(workspace):
    with pytest.raises(GuardsmithError, match="Nothing is live yet"):
        require_live(workspace)


def test_a_sign_off_needs_a_reason_and_a_real_point(live):
    with pytest.raises(GuardsmithError, match="Give a reason"):
        sign_off(live, 1, "  ")
    with pytest.raises(GuardsmithError, match="no point"):
        sign_off(live, 10**30, "Because.")
    assert len(signoffs(live)) == 1


def test_the_newest_sign_off_is_live_and_lists_its_exceptions(live):
    strictest = latest_calibration(live).points[-1]
    signed = sign_off(live.acting_as("owner-1"), strictest.id, "An audit is due.")
    assert find_live(live) == signed
    assert signed.guard(live).thresholds() == strictest.thresholds
    assert signed.guard(live).manifest.approval.by == "owner-1"
    listed = " ".join(signed.exceptions)
    assert "no person is known to have checked" in listed
    assert "Not trained, so not guarded: legal-advice" in listed


def test_an_edit_marks_what_is_live_out_of_date_and_leaves_it_as_it_was(live, guard):
    assert overview(live).live_outdated is None
    save_policy(live, "financial-advice", Wording("Any talk of money."))
    assert "the policy was edited" in overview(live).live_outdated
    assert require_live(live).guard(live).check(ADVICE) == guard.check(ADVICE)


def test_the_overview_names_the_next_step(workspace, guardrail):
    assert overview(workspace).next_step.step is Step.EXAMPLES
    add(workspace, guardrail, [{"text": "No label yet"}])
    assert overview(workspace).next_step.step is Step.REVIEW
    add(workspace, guardrail, distinct_rows(15, 15))
    assert overview(workspace).next_step.step is Step.TRAIN
