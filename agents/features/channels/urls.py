from django.urls import path

from agents.features.channels import views

urlpatterns = [
    path("channels/", views.accounts_page, name="channels"),
    path("channels/<slug:name>/", views.receive, name="channel"),
    path("channels/<slug:name>/link/<slug:token>/", views.link_page, name="channel-link"),
]
