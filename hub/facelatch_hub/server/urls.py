"""Everything that the web server answers."""

from django.urls import include, path

from facelatch_hub.api.metrics import metrics
from facelatch_hub.api.routes import api

urlpatterns = [
    path("api/v1/", api.urls),
    path("metrics", metrics),
    path("", include("facelatch_hub.console.urls")),
]
