"""`make smoke`: the last commit, installed from its git URL on the newest Python, with no library pinned."""

import subprocess

from tests.journeys.test_main_job import do_the_main_job
from tests.lab.environment import CHECKOUT, OUTSIDE


def test_from_a_git_url_on_the_newest_python_and_django(make_installation, imap, smtp, make_page, tmp_path):
    python = subprocess.check_output([CHECKOUT / ".ci/newest-python"], env=OUTSIDE, text=True).strip()
    subprocess.run([python, "-m", "venv", tmp_path / "venv"], check=True)
    programs = tmp_path / "venv" / "bin"
    subprocess.run([programs / "pip", "install", "--quiet", f"git+{CHECKOUT.as_uri()}"], env=OUTSIDE, check=True)
    installation = make_installation(program=[programs / "ironbrain"], cwd=tmp_path)
    versions = "import django, platform; print('Python', platform.python_version(), 'Django', django.__version__)"
    print(installation.run("shell", "--verbosity=0", "--command", versions).stdout)
    do_the_main_job(installation, imap, smtp, make_page, bridge=programs / "ironbrain-mcp")
