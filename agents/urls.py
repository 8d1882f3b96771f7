"""Everything that Steward serves. A host mounts it under any prefix with one `include`."""

from django.urls import include, path

from agents.feature import features

app_name = "steward"
urlpatterns = [
    *(path("", include(each.routes)) for each in features() if each.routes),
    path("", include("agents.chat.urls")),
    path("", include("agents.api.urls")),
    path("", include("agents.interop.urls")),
]
