import os
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from outbox.demo.servers import HOST, free_port, is_listening
from tests.lab.background import eventually


@pytest.fixture
def server(installation):
    installation.environment["DJANGO_SETTINGS_MODULE"] = "tests.ironbrain.server.probe"
    return installation.start()


def queue(server, *tasks):
    code = f"for queue, *args in {tasks}: app.send_task('probe', args, queue=queue)"
    server.run("shell", "--command", f"from ironbrain.celery import app\n{code}")


def worker_that_did(server, name):
    done = server.data_dir / f"{name}.done"
    return int(eventually(lambda: done.exists() and done.read_text()))


def test_a_full_background_queue_does_not_hold_up_an_action(server):
    worker_that_did(server, "tick")
    queue(server, *[("background", f"sync{n}", "release") for n in range(40)], ("actions", "action"))
    worker_that_did(server, "action")
    assert not list(server.data_dir.glob("sync*.done"))

    (server.data_dir / "release").touch()
    assert len({worker_that_did(server, f"sync{n}") for n in range(40)}) == 1


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM"])
def test_stopping_lets_a_running_action_finish_and_leaves_nothing_behind(server, ending):
    queue(server, ("actions", "action", "release"))
    eventually((server.data_dir / "action.started").exists)
    os.killpg(server.process.pid, signal.Signals[ending])
    eventually(lambda: not is_listening(server.port))
    (server.data_dir / "release").touch()

    assert server.process.wait(60) == 0
    assert (server.data_dir / "action.done").exists()
    assert server.processes() == []
    assert not re.search("Traceback|WARNING|ERROR", server.log)


def test_dead_processes_are_replaced_and_none_outlives_the_server(server):
    queue(server, ("actions", "first"))
    first = worker_that_did(server, "first")
    for child in set(server.processes()) - {server.process.pid}:
        os.kill(child, signal.SIGKILL)
    queue(server, ("actions", "second"))
    assert worker_that_did(server, "second") != first
    eventually(server.is_ready)

    server.process.kill()
    eventually(lambda: not server.processes())


def test_links_name_the_port_and_a_data_folder_has_one_server(installation):
    del installation.environment["IRONBRAIN_PUBLIC_URL"]
    installation.start()
    eventually(lambda: f"running at {installation.url}," in installation.log)

    second = installation.run("serve", "--port", free_port(), check=False)
    assert second.returncode == 1
    assert f"Another `ironbrain serve` is using {installation.data_dir}" in second.stderr
    assert installation.stop() == 0


def test_a_port_in_use_is_refused_even_if_it_could_be_shared(installation):
    with socket.create_server((HOST, installation.port), reuse_port=True):
        refused = installation.run("serve", "--port", installation.port, check=False)
    assert refused.returncode == 1
    assert "Address already in use" in refused.stderr


def test_commands_that_start_together_migrate_once(make_installation):
    installation = make_installation()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: installation.migrate(), range(2)))
    assert installation.run("migrate", "--check", check=False).returncode == 0
