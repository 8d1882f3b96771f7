from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.templatetags.static import static
from django.urls import include, path
from django.views.generic import RedirectView

from .logins import TEMPLATE, throttled

admin.site.site_header = admin.site.site_title = "Steward"

urlpatterns = [
    path("accounts/login/", throttled(LoginView.as_view(template_name=TEMPLATE)), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("admin/login/", throttled(admin.site.login)),
    path("admin/", admin.site.urls),
    path("favicon.ico", RedirectView.as_view(url=static("steward/site-icon.svg"))),
    path("", include("agents.urls")),
]
