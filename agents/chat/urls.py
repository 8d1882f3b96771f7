from django.urls import path, re_path

from agents.chat import bubble, page, views

urlpatterns = [
    path("", page.chat, name="chat"),
    path("c/<uuid:conversation_id>/", page.chat, name="chat-conversation"),
    path("chat/bubble/<str:agent>/", page.bubble, name="chat-bubble"),
    path("chat/embed/<str:agent>.js", bubble.script, name="chat-embed"),
    path("chat/conversations/<str:id>/stamp/", views.Stamp.as_view(), name="chat-stamp"),
    path("chat/status/", views.Status.as_view(), name="chat-status"),
    path("chat/sent/<slug:key>/", views.Sent.as_view(), name="chat-sent"),
    path("chat/runs/<str:id>/changes/", views.Changes.as_view(), name="chat-changes"),
    path("chat/conversations/<str:id>/turns/", views.Turns.as_view(), name="chat-turns"),
    re_path(
        r"^chat/conversations/(?P<id>[^/]+)/export\.(?P<extension>md|json)$",
        views.Export.as_view(),
        name="chat-export",
    ),
]
