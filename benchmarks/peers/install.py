"""Installs each peer in an environment of its own, apart from the service's."""

import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import ROOT

HOME = ROOT / ".venv-peers"
PYTHON_PACKAGES = ["firthmodels==0.8.2", "numba", "fastapi", "uvicorn", "uvloop", "httptools"]
# conda-forge builds these for different versions of R, so they cannot share an environment.
R_PACKAGES = {"fastglm": "0.1.2", "logistf": "1.26.1", "brglm2": "0.9.2"}


def install_python_peer() -> Path:
    python = HOME / "python" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", HOME / "python"], check=True)
    subprocess.run([python, "-m", "pip", "install", "-qq", *PYTHON_PACKAGES], check=True)
    return python


def install_r_peers() -> dict[str, Path]:
    """Each package's Rscript."""
    if not shutil.which("micromamba"):
        print("micromamba is not on the PATH, so the R peers are left out.")
        return {}
    scripts = {name: HOME / name / "bin" / "Rscript" for name in R_PACKAGES}
    for name, version in R_PACKAGES.items():
        if not scripts[name].exists():
            create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"]
            subprocess.run([*create, "--prefix", HOME / name, f"r-{name}={version}"], check=True)
    return scripts
