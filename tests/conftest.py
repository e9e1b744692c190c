import os
import shutil

import pytest
from hypothesis import settings

from guardsmith import Guard
from guardsmith.core.calibration.calibrate import calibrate
from guardsmith.core.policies.store import save_policy
from guardsmith.core.policies.wording import Wording
from guardsmith.core.progress import quiet
from guardsmith.core.settings import Settings
from guardsmith.core.signoff.approve import sign_off
from guardsmith.core.starter.starter_policies import add_starter_policies
from guardsmith.core.training.train import train
from guardsmith.core.workspace import Workspace
from tests.support.endpoints import MockEndpoint
from tests.support.models import ENCODER, GENERATOR, JUDGE

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def small_models(tmp_path_factory):
    """Also keeps every test, and the commands that it starts, out of a real workspace."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("GUARDSMITH_")]:
            patch.delenv(name)
        patch.setenv("GUARDSMITH_HOME", str(tmp_path_factory.mktemp("unused")))
        patch.setenv("GUARDSMITH_ENCODER", ENCODER)
        patch.setenv("GUARDSMITH_LOCAL_GENERATOR", GENERATOR)
        patch.setenv("GUARDSMITH_LOCAL_JUDGE", JUDGE)
        yield


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("GUARDSMITH_HOME", str(tmp_path / "home"))
    yield tmp_path / "home"
    shutil.rmtree(tmp_path / "home", ignore_errors=True)


@pytest.fixture
def workspace(home):
    return Workspace.open()


@pytest.fixture
def free_workspace(home, monkeypatch):
    """One whose encoder the environment does not fix."""
    monkeypatch.delenv("GUARDSMITH_ENCODER")
    return Workspace.open()


@pytest.fixture
def guardrail(workspace):
    wording = Wording("Asking what to invest in.", "Asking how pension rules work.")
    return save_policy(workspace, "investing", wording).guardrails[0]


@pytest.fixture(scope="session")
def template(tmp_path_factory, small_models):
    """The starter policies, with financial and medical advice trained and live. Only to read."""
    workspace = Workspace.open(Settings(home=tmp_path_factory.mktemp("template")))
    train(workspace, add_starter_policies(workspace)[:2], quiet)
    signed = sign_off(workspace, calibrate(workspace, quiet).recommended.id, "For the tests.")
    signed.export(workspace, workspace.settings.home / "bundle")
    return workspace


@pytest.fixture
def live(template, home):
    """A copy of the template that a test may change."""
    home.mkdir()
    with template.db.engine.connect() as connection:
        connection.connection.execute("VACUUM INTO ?", [str(home / "guardsmith.db")])
    return Workspace.open()


@pytest.fixture(scope="session")
def bundle(template):
    return template.settings.home / "bundle"


@pytest.fixture(scope="session")
def guard(bundle):
    return Guard.load(bundle)


@pytest.fixture
def endpoint():
    with MockEndpoint() as mock:
        yield mock
