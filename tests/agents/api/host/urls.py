from django.urls import include, path
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularJSONAPIView
from rest_framework.views import APIView


class Orders(APIView):
    versioning_class = None

    @extend_schema(responses=str)
    def get(self, request):
        raise AssertionError("The host's own policy lets nobody in.")


urlpatterns = [
    path("orders/", Orders.as_view()),
    path("schema/", SpectacularJSONAPIView.as_view(throttle_classes=[], api_version="v1")),
    path("ai/", include("agents.urls")),
]
