"""The operations under `api/v1/`, in the order in which the schema lists them."""

from importlib import import_module

from django.urls import path

from agents.api.views import (
    agents,
    approvals,
    choices,
    conversations,
    journal,
    runs,
    uploads,
    usage,
    visitors,
)
from agents.feature import features

routes = [
    path("runs/", runs.Runs.as_view(), name="api-runs"),
    path("runs/<str:id>/", runs.OneRun.as_view(), name="api-run"),
    path("runs/<str:id>/steps/", journal.Steps.as_view(), name="api-run-steps"),
    path("runs/<str:id>/events/", journal.Events.as_view(), name="api-run-events"),
    path("runs/<str:id>/cancel/", runs.Cancel.as_view(), name="api-run-cancel"),
    path("runs/<str:id>/feedback/", runs.Rate.as_view(), name="api-run-feedback"),
    path("approvals/", approvals.Approvals.as_view(), name="api-approvals"),
    path("approvals/<str:id>/", approvals.OneApproval.as_view(), name="api-approval"),
    path("approvals/<str:id>/approve/", approvals.Approve.as_view(), name="api-approve"),
    path("approvals/<str:id>/reject/", approvals.Reject.as_view(), name="api-reject"),
    path("conversations/", conversations.Conversations.as_view(), name="api-conversations"),
    path("conversations/<str:id>/", conversations.OneConversation.as_view(), name="api-conversation"),
    path("conversations/<str:id>/messages/", conversations.Messages.as_view(), name="api-messages"),
    path(
        "conversations/<str:id>/events/",
        conversations.ConversationEvents.as_view(),
        name="api-conversation-events",
    ),
    path("visitors/", visitors.Visitors.as_view(), name="api-visitors"),
    path("visitors/adopt/", visitors.Adopt.as_view(), name="api-adopt"),
    path("uploads/", uploads.Uploads.as_view(), name="api-uploads"),
    path("uploads/<str:id>/", uploads.OneUpload.as_view(), name="api-upload"),
    path("agents/", agents.Agents.as_view(), name="api-agents"),
    path("agents/<str:name>/", agents.OneAgent.as_view(), name="api-agent"),
    path("tools/", choices.Tools.as_view(), name="api-tools"),
    path("presets/", choices.Presets.as_view(), name="api-presets"),
    path("usage/", usage.Totals.as_view(), name="api-usage"),
    *(route for each in features() if each.api for route in import_module(each.api).urlpatterns),
]
