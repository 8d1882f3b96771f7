from django.urls import path, re_path

from agents.chat import bubble, connections, page, views

urlpatterns = [
    path("", page.chat, name="chat"),
    path("c/<uuid:conversation_id>/", page.chat, name="chat-conversation"),
    path("connections/", connections.page, name="connections"),
    path("connections/<int:id>/", connections.page, name="connection"),
    path("connections/<slug:name>/callback/", connections.callback, name="connection-callback"),
    path("connections/<slug:name>/client.json", connections.client, name="connection-client"),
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
