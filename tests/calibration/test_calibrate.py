import pytest
from sqlalchemy import select

from guardsmith import GuardsmithError
from guardsmith.core.calibration.calibrate import calibrate
from guardsmith.core.calibration.store import latest_calibration, mistakes
from guardsmith.core.progress import quiet
from guardsmith.core.terms import Side
from guardsmith.db.tables import ExampleRow


def test_the_recommended_point_catches_most_and_spares_ordinary_messages(template):
    calibration = latest_calibration(template)
    outcome = calibration.recommended.outcome
    assert sum(point.recommended for point in calibration.points) == 1
    assert outcome.ordinary_stopped.total > 900
    assert outcome.ordinary_stopped.share <= 0.01
    assert outcome.weakest[1].share > 0.6


def test_the_listed_mistakes_are_validation_rows_that_the_bundle_gets_wrong(template, guard):
    calibration = latest_calibration(template)
    outcome = calibration.recommended.outcome
    missed, stopped = mistakes(template, calibration, calibration.recommended)
    assert len(missed) == outcome.caught.total - outcome.caught.hits
    assert len(stopped) == outcome.stopped.hits
    assert {guard.check(one.text).action for one in missed} == {"allow"}
    assert all(one.guardrail in guard.check(one.text).triggered for one in stopped)
    listed = ExampleRow.text.in_([one.text for one in missed + stopped])
    with template.db.read() as session:
        assert set(session.scalars(select(ExampleRow.side).where(listed))) == {Side.VALIDATION}


def test_points_keep_their_numbers_while_nothing_changes(live):
    assert latest_calibration(live) == calibrate(live, quiet)


def test_calibrating_before_training_says_what_to_do(workspace, guardrail):
    with pytest.raises(GuardsmithError, match="Train one first"):
        calibrate(workspace, quiet)
