import os
import re
import subprocess
import sys

import pytest

from tests.lab.environment import CHECKOUT, OUTSIDE


@pytest.mark.promise(1)
@pytest.mark.promise(6)
def test_under_faults_nothing_is_unapproved_repeated_or_lost():
    set_up, blows = ("postgres", 6) if os.environ.get("DATABASE_URL") else ("sqlite", 4)
    command = [sys.executable, "-m", "tests.chaos", "--actions=150", f"--blows={blows}", f"--only={set_up}"]
    done = subprocess.run(command, cwd=CHECKOUT, env=OUTSIDE, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"succeeded (\d+)", done.stdout)[1]) > 30
