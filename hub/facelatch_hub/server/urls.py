"""Everything that the web server answers."""

from django.urls import path

from facelatch_hub.api.metrics import metrics
from facelatch_hub.api.routes import api

urlpatterns = [path("api/v1/", api.urls), path("metrics", metrics)]
