"""Every command of ours, as an operator runs it: each time includes starting Python. A method gives the work."""

import secrets
import subprocess
from contextlib import ExitStack
from functools import partial

from django.core.management import get_commands

from outbox.models import Status
from tests.benchmarks.rows import time_ms
from tests.lab.background import eventually
from tests.lab.environment import PASSWORD, new_folder
from tests.lab.installation import OWNER, Installation
from tests.outbox.examples import MAIL
from tests.outbox.integrations.connectors.servers import Upstream
from tests.outbox.integrations.iserv.standin import USERNAME, School


class Commands(ExitStack):
    """In the order in which they run. The server is running before the first, and again after the last."""

    def __init__(self, stage):
        super().__init__()
        self.stage, self.ours, self.folder = stage, stage.installation, new_folder("commands")
        self.newcomer = f"newcomer.{secrets.token_hex(4)}@example.test"

    def walk(self, wanted):
        methods = {name.removeprefix("time_"): name for name in vars(Commands) if name.startswith("time_")}
        declared = {name for name, app in get_commands().items() if app.startswith(("ironbrain", "outbox"))}
        assert declared == set(methods), f"A command needs a method in {__name__}: {declared ^ set(methods)}"
        with self:
            for command, method in methods.items():
                if wanted(f"ironbrain {command}") and (work := getattr(self, method)()):
                    yield f"ironbrain {command}", "command", time_ms(work)

    def time_doctor(self):
        def examine():
            assert "pass  Database" in self.ours.run("doctor", check=False).stdout

        return examine

    def time_migrate(self):
        return partial(self.ours.run, "migrate")

    def time_adduser(self):
        return partial(self.ours.adduser, self.newcomer)

    def time_resetlink(self):
        return partial(self.ours.run, "resetlink", self.newcomer)

    def time_addtoken(self):
        return partial(self.ours.addtoken, email=self.newcomer)

    def time_addmail(self):
        imap = self.stage.bench.dovecot.new_account()
        return partial(self.ours.addmail, imap.address, imap.password, imap.url, self.stage.smtp.url, self.newcomer)

    def time_addcalendar(self):
        caldav = self.stage.radicale.new_account()
        caldav.add_calendar("Work")
        return partial(self.ours.addcalendar, caldav.url, caldav.user, caldav.password, self.newcomer)

    def time_addconnector(self):
        url = self.enter_context(Upstream()).url
        return partial(self.ours.run, "addconnector", self.newcomer, "--name", "Notes", "--url", url)

    def time_addiserv(self):
        login = "--school", self.enter_context(School()).host, "--username", USERNAME
        return partial(self.ours.run, "addiserv", self.newcomer, *login, stdin=f"{PASSWORD}\n")

    def time_export(self):
        return partial(self.ours.run, "export", self.folder / "export.zip", "--person", OWNER)

    def time_backup(self):
        return partial(self.ours.run, "backup", self.folder / "backup")

    def time_restore(self):
        self.restored = self.enter_context(Installation(self.ours.program))
        return partial(self.restored.run, "restore", self.folder / "backup")

    def time_rotatekeys(self):
        return partial(self.restored.run, "rotatekeys")

    def time_erase(self):
        return partial(self.restored.run, "erase", "--organization", "Example", "--yes")

    def time_worker(self):
        """From its start until it has sent an email that was approved meanwhile."""
        self.ours.stop()
        self.stage.limit_agent(self.stage.grown.account_ids)
        action = self.stage.agent.call("enqueue_send_email", **MAIL)
        self.stage.member.confirm(action)

        def work():
            command = [*self.ours.program, "worker", "actions"]
            with subprocess.Popen(command, env=self.ours.environment, cwd=self.ours.cwd) as worker:
                try:
                    eventually(lambda: self.stage.member.action(action).status == Status.SUCCEEDED, seconds=120)
                finally:
                    worker.kill()

        return work

    def time_serve(self):
        return self.ours.start

    def time_demo(self):
        """It has data of its own, so once is enough."""
        if not self.stage.demo_was_timed:
            self.stage.demo_was_timed = True
            demo = self.enter_context(Installation(self.ours.program))
            self.callback(lambda: demo.process and demo.stop())
            return partial(demo.start, "demo")
        return None
