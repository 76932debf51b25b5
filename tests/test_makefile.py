import subprocess
import sys

from benchmarks.harness import ROOT


def make(target, venv, python):
    command = ["make", str(target), f"VENV={venv}", f"PYTHON={python}"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def test_an_old_python_is_refused_before_it_leaves_anything_behind(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 9, 0)")
    venv = tmp_path / "venv"

    refused = make("run", venv, f"PYTHONPATH={tmp_path} {sys.executable}")

    assert refused.returncode != 0
    assert "Python 3.11 or later" in refused.stderr
    assert not venv.exists()
