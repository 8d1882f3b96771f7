from django.apps import apps
from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.templatetags.static import static
from django.urls import include, path
from django.views.generic import RedirectView

from .logins import TEMPLATE, offer_login, offer_logout, throttled, with_second_try

admin.site.site_header = admin.site.site_title = "Steward"

login = with_second_try(throttled(LoginView.as_view(template_name=TEMPLATE)), offer_login)
logout = with_second_try(LogoutView.as_view(), offer_logout)

urlpatterns = [
    path("accounts/login/", login, name="login"),
    path("accounts/logout/", logout, name="logout"),
    path("admin/login/", with_second_try(throttled(admin.site.login), offer_login)),
    path("admin/logout/", logout),
    path("admin/", admin.site.urls),
    path("favicon.ico", RedirectView.as_view(url=static("steward/site-icon.svg"))),
    *(
        path(prefix, include(f"{app.name}.urls"))
        for app in apps.get_app_configs()
        if (prefix := getattr(app, "steward_site_prefix", None))
    ),
    path("", include("agents.urls")),
]
