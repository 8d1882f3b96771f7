"""Everything that Steward serves. A host mounts it under any prefix with one `include`."""

from django.urls import include, path

app_name = "steward"
urlpatterns = [
    path("", include("agents.chat.urls")),
    path("", include("agents.api.urls")),
    path("", include("agents.interop.urls")),
]
