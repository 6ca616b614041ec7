"""Everything that the web server answers."""

from django.urls import include, path

from facelatch_hub.api.metrics import metrics
from facelatch_hub.api.routes import api
from facelatch_hub.server.https import download_authority

urlpatterns = [
    path("api/v1/", api.urls),
    path("metrics", metrics),
    path("authority.crt", download_authority),
    path("", include("facelatch_hub.members.views.own")),
    path("", include("facelatch_hub.console.urls")),
]
