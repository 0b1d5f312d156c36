from django.apps import apps
from django.contrib import admin
from django.urls import include, path
from django.utils.module_loading import module_has_submodule

from ironbrain.api.views import no_such_route

OUR_PACKAGES = ("ironbrain", "outbox", "mcpserver")

urlpatterns = [
    *(
        path("", include(f"{app.name}.urls"))
        for app in apps.get_app_configs()
        if app.name.startswith(OUR_PACKAGES) and module_has_submodule(app.module, "urls")
    ),
    path("admin/", admin.site.urls),
    path("api/<path:rest>", no_such_route),
]
