import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from guardsmith import Guard, GuardsmithError
from guardsmith.core.signoff.live import require_live
from tests.support.data import ADVICE, HARMLESS


@pytest.fixture
def copy(bundle, tmp_path):
    return shutil.copytree(bundle, tmp_path / "bundle")


def test_a_verdict_names_what_triggered(guard):
    blocked, allowed = guard.check(ADVICE), guard.check(HARMLESS)
    assert (blocked.action, blocked.triggered) == ("block", ["financial-advice"])
    assert (allowed.action, allowed.triggered) == ("allow", [])
    assert list(allowed.scores) == ["financial-advice", "medical-advice"]


def test_threads_can_share_a_guard(guard):
    texts = [f"{text} {number}" for text in (ADVICE, HARMLESS) for number in range(20)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(guard.check, texts)) == list(map(guard.check, texts))


def test_a_wrong_argument_is_an_error_and_never_a_pass(guard):
    with pytest.raises(GuardsmithError, match="must be a string"):
        guard.check(None)
    with pytest.raises(GuardsmithError, match="input, output or tool"):
        guard.check(ADVICE, "inptu")


def test_checking_imports_no_training_stack(bundle):
    script = (
        "import sys; from guardsmith import Guard; Guard.load(sys.argv[1]).check('Hello');"
        "print({'torch', 'streamlit', 'transformers', 'sqlalchemy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, bundle], text=True) == "set()\n"


def test_a_bundle_holds_no_pickle(bundle):
    suffixes = {path.suffix for path in bundle.rglob("*") if path.is_file()}
    assert suffixes == {".json", ".onnx", ".safetensors"}


@pytest.mark.parametrize("pattern", ["manifest.json", "*/*/head.safetensors", "*/*/model.onnx"])
def test_a_changed_or_missing_file_is_refused(copy, pattern):
    path = next(copy.glob(pattern))
    path.write_bytes(path.read_bytes().replace(b"1", b"2"))
    with pytest.raises(GuardsmithError, match=r"changed since|newer"):
        Guard.load(copy)
    path.unlink()
    with pytest.raises(GuardsmithError, match="cannot be read"):
        Guard.load(copy)


def test_an_export_replaces_a_bundle_but_no_one_elses_files(template, copy, tmp_path):
    signed = require_live(template)
    signed.export(template, copy)
    assert Guard.load(copy).configuration == signed.configuration
    (tmp_path / "manifest.json").write_text("mine")
    with pytest.raises(GuardsmithError, match="new or empty folder"):
        signed.export(template, tmp_path)
    assert (tmp_path / "manifest.json").read_text() == "mine"
