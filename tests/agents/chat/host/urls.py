from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpResponse
from django.template import RequestContext, Template
from django.urls import include, path

PAGE = """{% load steward %}<!doctype html><html lang="en"><title>Shop</title>
<link rel="icon" href="/static/steward/site-icon.svg">
<style nonce="n0nce">
  * { color: darkred !important; font: 30px serif !important; }
  button, iframe, steward-chat { display: none !important; }
</style>
<main><h1>Shop</h1></main>{% steward_chat "assistant" %}"""


def shop(request):
    request.csp_nonce = "n0nce"
    policy = "default-src 'none'; script-src 'nonce-n0nce'; style-src 'nonce-n0nce'; img-src 'self'"
    policy += "" if "no-frames" in request.GET else "; frame-src 'self'"
    page = Template(PAGE).render(RequestContext(request))
    return HttpResponse(page, headers={"Content-Security-Policy": policy})


urlpatterns = [
    path("", shop),
    path("accounts/login/", LoginView.as_view(template_name="steward/login.html")),
    path("accounts/logout/", LogoutView.as_view(next_page="/accounts/login/"), name="logout"),
    path("help/ai/", include("agents.urls")),
]
