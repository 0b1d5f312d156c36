"""The installation, its extra workers and the providers, and what can be done to them."""

import os
import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, suppress

from tests.lab import caldav, production
from tests.lab.environment import AUTHORITY
from tests.lab.imap import FOLDERS, dovecot
from tests.lab.installation import Installation
from tests.lab.migrated import migrated_sqlite_folder
from tests.lab.proxies import ImapProxy
from tests.lab.smtp import SmtpServer

SMTP_STEPS = ("CONNECT", "EHLO", "AUTH", "MAIL", "RCPT", "DATA", "MESSAGE", "QUIT")
IMAP_STEPS = ("LOGIN|AUTHENTICATE", "SELECT|EXAMINE", "UID FETCH", "UID SEARCH", "APPEND", "UID MOVE", "UID STORE")
EXTRA_WORKERS = 2
SETTINGS = {
    "DJANGO_SETTINGS_MODULE": "tests.chaos.settings",
    "IRONBRAIN_RATE_LIMIT": "1000000",
    "IRONBRAIN_MAX_PENDING": "1000000",
}


class World(ExitStack):
    def __init__(self, on_postgres):
        super().__init__()
        self.on_postgres, self.faults = on_postgres, Counter()

    def __enter__(self):
        enter = self.enter_context
        self.imap = enter(dovecot(folders=FOLDERS | {"Done": None})).new_account()
        self.proxy = enter(ImapProxy(self.imap.port, AUTHORITY.server_context()))
        self.smtp = enter(SmtpServer())
        self.caldav = enter(caldav.radicale()).new_account()
        self.caldav.add_calendar("Work")
        self.postgres = enter(production.Postgres()) if self.on_postgres else None
        stores = {"DATABASE_URL": self.postgres.url if self.postgres else "", "REDIS_URL": self.postgres and "own"}
        self.installation = enter(Installation(**SETTINGS, **{name: url or "" for name, url in stores.items()}))
        if not self.postgres:
            shutil.copytree(migrated_sqlite_folder(), self.installation.data_dir)
        self.workers = []
        self.callback(lambda: [worker.kill() for worker in self.workers])
        return self

    def start(self):
        self.installation.start()
        self.workers = [self.new_worker() for _ in range(EXTRA_WORKERS)]

    def new_worker(self):
        installation = self.installation
        with (installation.folder / "log").open("ab") as log:
            command = [*installation.program, "worker", "actions"]
            return subprocess.Popen(command, env=installation.environment, cwd=installation.cwd, stdout=log, stderr=log)

    def keep_running(self):
        """What a service manager does."""
        self.workers = [worker if worker.poll() is None else self.new_worker() for worker in self.workers]
        if self.installation.process.poll() is not None:
            self.installation.kill()
            self.installation.start()

    def cuts(self):
        """One scripted fault for each step of both protocols, before and after the server has done it."""
        steps = [("SMTP", self.smtp, SMTP_STEPS), ("IMAP", self.proxy, IMAP_STEPS)]
        return [
            (name, script, step, how) for name, script, all_ in steps for step in all_ for how in ("drop", "drop_reply")
        ]

    def cut(self, name, script, step, how):
        if not any(fault.times and fault.pattern == step for fault in script.faults):
            getattr(script, how)(step)
        if step in ("CONNECT", "EHLO", "AUTH", "LOGIN|AUTHENTICATE"):  # A kept connection has these behind it.
            script.cut()

    def stop_cutting(self):
        for name, script in (("SMTP", self.smtp), ("IMAP", self.proxy)):
            self.faults[f"{name} cuts"] = sum(not fault.times for fault in script.faults)
            script.faults.clear()

    def blows(self):
        stores = [self.restart_redis, self.restart_postgres] if self.postgres else []
        return [self.kill_worker, self.kill_workers_mid_send, self.kill_child, self.kill_everything, *stores]

    def kill_worker(self, random):
        random.choice(self.workers).kill()

    def kill_workers_mid_send(self, random):
        """While the SMTP server holds a whole message, and has not answered yet."""
        self.smtp.before("MESSAGE", lambda: self.kill(*(worker.pid for worker in self.workers), *self.children()))

    def kill_child(self, random):
        """The web process, or one of the server's own workers."""
        self.kill(*random.sample(self.children(), 1))

    def kill_everything(self, random):
        self.kill(self.installation.process.pid, *self.children(), *(worker.pid for worker in self.workers))

    def restart_redis(self, random):
        self.restart(self.installation.redis, random)

    def restart_postgres(self, random):
        self.restart(self.postgres, random)

    def restart(self, server, random):
        server.crash()
        time.sleep(random.uniform(0, 2))
        server.start()

    def children(self):
        server = self.installation.process
        return sorted(set(self.installation.processes()) - {server.pid}) if server else []

    def kill(self, *pids):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
