"""Health, metrics, logs and the doctor."""

import json
import logging
from datetime import timedelta

import pytest
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from ironbrain.server import tasks
from ironbrain.server.databases import migrate
from ironbrain.server.logs import Formatter
from ironbrain.server.models import Installation
from outbox.demo.servers import HOST, free_port
from tests.cast import pass_time


def test_health_and_the_outbox_say_when_no_worker_answers(owner, client):
    migrate()
    tasks.heartbeat()
    assert client.get("/healthz").json() == {"status": "ok"}
    assert "No worker" not in owner.browser().get("/outbox").text

    Installation.objects.update(worker_seen_at=timezone.now() - timedelta(minutes=1))
    answer = client.get("/healthz")
    assert (answer.status_code, answer.json()) == (503, {"status": "no_worker"})
    assert "No worker" in owner.browser().get("/outbox").text


def test_metrics_need_their_token(propose, owner, client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = "scraper"
    assert [each.get("/metrics").status_code for each in (client, propose.agent.http, owner.browser())] == [401] * 3

    propose(subject="One")
    owner.confirm(propose(subject="Two"))
    pass_time(minutes=5)
    text = client.get("/metrics", headers={"Authorization": "Bearer scraper"}).text
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    figures = {(sample.name.removeprefix("ironbrain_"), *sample.labels.values()): sample.value for sample in samples}
    assert [figures["actions", status] for status in ("pending_freigabe", "approved", "failed")] == [1, 1, 0]
    assert (figures["accounts", "mail"], figures["accounts_failing", "mail"], figures["workers_up",]) == (1, 0, 0)
    assert figures["action_delay_seconds",] >= 300
    assert figures["events_total",] >= 3


@pytest.mark.promise(10)
def test_logs_carry_the_request_id_and_no_content(propose, client, caplog, monkeypatch):
    def fail(*_, **__):
        raise ValueError(f"cannot handle {'private'} words")

    caplog.set_level(logging.INFO, "ironbrain")
    caplog.handler.setFormatter(Formatter())
    monkeypatch.setattr("outbox.content.freeze", fail)
    monkeypatch.setattr("ironbrain.server.health.workers_answer", fail)
    propose.agent.refused("enqueue_send_email", to="kim@example.org", subject="private words", body="private words")
    client.raise_request_exception = False
    client.get("/healthz?q=private+words", headers={"X-Request-ID": "from-the-proxy"})

    lines = list(map(json.loads, caplog.text.splitlines()))
    made = propose.agent.response["X-Request-ID"]
    assert [line["requestId"] for line in lines] == [made, made, "from-the-proxy", "from-the-proxy"]
    assert [line["exception"].endswith("ValueError") for line in lines[::2]] == [True, True]
    assert [(line["method"], line["status"]) for line in lines[1::2]] == [("POST", 200), ("GET", 500)]
    assert "private words" not in caplog.text and "private+words" not in caplog.text


def test_a_librarys_warning_is_logged_without_what_it_quotes(caplog):
    caplog.handler.setFormatter(Formatter())
    logging.getLogger("oauthlib").warning("Invalid request: private words")
    assert json.loads(caplog.text)["message"].startswith("A library reported a problem in test_watching.py, line ")


def test_the_doctor_passes_a_working_installation_and_says_how_to_mend_one(installation, imap, smtp, caldav):
    caldav.add_calendar("Work")
    installation.adduser()
    mail = installation.addmail(imap.address, imap.password, imap.url, smtp.url)
    calendar = installation.addcalendar(caldav.url, caldav.user, caldav.password)
    stopped = installation.run("doctor", check=False)
    assert (stopped.returncode, failed(stopped)) == (1, ["Public URL", "Worker"])
    assert "Start `ironbrain serve`" in stopped.stdout

    healthy = installation.start().run("doctor")
    assert failed(healthy) == [] and mail in healthy.stdout and calendar in healthy.stdout

    smtp.refuse("CONNECT", "421 Busy", times=99)
    installation.environment |= {"REDIS_URL": f"redis://{HOST}:{free_port()}", "IRONBRAIN_PUBLIC_URL": "http://a.test"}
    broken = installation.run("doctor", check=False)
    assert [area.partition(":")[0] for area in failed(broken)] == ["Broker", "Public URL", f"mail account {mail}"]
    assert imap.address not in broken.stdout

    installation.environment["DATABASE_URL"] = f"postgres://nobody@{HOST}:{free_port()}/none"
    assert failed(installation.run("doctor", check=False))[0] == "Database"
    installation.environment["DATABASE_URL"] = "mysql://db/none"
    assert "must begin with postgres://" in installation.run("doctor", check=False).stderr


def test_behind_https_djangos_deployment_checks_are_clean(installation):
    installation.environment["IRONBRAIN_PUBLIC_URL"] = "https://ironbrain.example.org"
    assert "no issues" in installation.run("check", "--deploy", "--fail-level", "WARNING").stdout


def failed(doctor):
    assert "Traceback" not in doctor.stderr
    return [line.removeprefix("FAIL  ") for line in doctor.stdout.splitlines() if line.startswith("FAIL")]
