from django.urls import include, path

from .pages import connectors, tools

one_connector = [
    path("test", connectors.test, name="connector-test"),
    path("sign-in", connectors.sign_in, name="connector-sign-in"),
    path("signed-in", connectors.signed_in, name="connector-signed-in"),
    path("tools", tools.arrange, name="connector-arrange"),
    path("tools/<uuid:tool_id>", tools.tool, name="connector-tool"),
    path("tools/<uuid:tool_id>/accept", tools.accept, name="connector-accept"),
]

urlpatterns = [
    path("connections/connectors/new", connectors.add, name="connector-add"),
    path("connections/connectors/<uuid:connector_id>", connectors.detail, name="connector"),
    path("connections/connectors/<uuid:connector_id>/", include(one_connector)),
]
