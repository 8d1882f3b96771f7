from django.contrib import admin
from django.contrib.auth.views import LoginView
from django.http import HttpResponse
from django.urls import include, path
from django.views.generic import TemplateView

urlpatterns = [
    path("", TemplateView.as_view(template_name="home.html")),
    path("favicon.ico", lambda request: HttpResponse(status=204)),
    path("sign-in/", LoginView.as_view(template_name="sign_in.html"), name="sign-in"),
    path("office/", admin.site.urls),
]
urlpatterns += [path("ai/", include("agents.urls"))]
