from django.http import HttpRequest, JsonResponse
from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView


def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


urlpatterns = [
    path("healthz", alive),
    path("api/schema/", SpectacularJSONAPIView.as_view(), name="api-schema"),
    path("api/v1/", include("beltlab.api.urls")),
    path("", include("frontend.urls")),
]
