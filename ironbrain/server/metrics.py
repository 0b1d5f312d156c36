"""Prometheus metrics. They are read from the database at each scrape, so that every web process gives the same."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.db.models import Count, Max, Q
from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from ironbrain.accounts.models import ConnectedAccount
from ironbrain.events.models import Event
from ironbrain.server import health
from ironbrain.server.signals import metrics_wanted


def gauge(name: str, meaning: str, labels: Sequence[str], rows: Iterable[Sequence[Any]]) -> Metric:
    """Each row holds its labels' values and then its figure."""
    family = GaugeMetricFamily(f"ironbrain_{name}", meaning, labels=labels)
    for *values, figure in rows:
        family.add_metric(values, figure)
    return family


class Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        yield gauge("workers_up", "Whether a worker answers.", [], [[health.workers_answer()]])
        by_kind = ConnectedAccount.objects.values_list("kind")
        yield gauge("accounts", "Connected accounts.", ["kind"], by_kind.annotate(count=Count("id")))
        failing = by_kind.annotate(count=Count("id", filter=~Q(problem="")))
        yield gauge("accounts_failing", "Accounts whose login has to be repaired.", ["kind"], failing)
        events = Event.objects.aggregate(all=Max("id", default=0))["all"]
        yield CounterMetricFamily("ironbrain_events", "Events logged.", value=events)
        answers: list[Any] = metrics_wanted.send(None)
        for _, families in answers:
            yield from families


def exposition() -> bytes:
    return generate_latest(Installation())
