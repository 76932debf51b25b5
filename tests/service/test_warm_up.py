import subprocess
import sys

from benchmarks.harness import ROOT


def test_the_event_loop_is_left_no_library_to_load_and_no_file_reader_to_hold():
    script = (
        "import sys; from app.service.warm_up import warm_up_json; warm_up_json()\n"
        "assert 'polars' in sys.modules and 'app.tables.files' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=False).returncode == 0
