from collections import defaultdict

from django.urls import path

from ironbrain.api.openapi import openapi
from ironbrain.api.views import OperationView
from ironbrain.catalog.registry import OPERATIONS, Operation


def _operations_by_path() -> dict[str, dict[str, Operation]]:
    routes: dict[str, dict[str, Operation]] = defaultdict(dict)
    for operation in OPERATIONS.values():
        method, route = operation.route.split()
        routes["api/" + route.replace("{", "<").replace("}", ">")][method] = operation
    # Fixed paths come before those with a placeholder in the same place.
    return dict(sorted(routes.items(), key=lambda item: item[0].replace("<", "~")))


urlpatterns = [
    path("api/openapi.json", openapi),
    *(path(route, OperationView.as_view(operations=operations)) for route, operations in _operations_by_path().items()),
]
