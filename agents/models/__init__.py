from typing import TYPE_CHECKING

from django.apps import apps

from agents.models.agent import Agent, MasterPrompt, Tone
from agents.models.api_key import ApiKey
from agents.models.approval import Approval
from agents.models.budget import Budget, BudgetUse, Spending
from agents.models.conversation import Attachment, Conversation, Message
from agents.models.provider import Preset, Provider
from agents.models.published_tool import PublishedTool
from agents.models.run import Run
from agents.models.run_totals import RunTotal, ToolTotal
from agents.models.snapshot import Snapshot
from agents.models.step import Step
from agents.models.version import Draft, Version
from agents.models.visitor import Visitor
from agents.models.worker import Worker

__all__ = [
    "Agent",
    "ApiKey",
    "Approval",
    "Attachment",
    "Budget",
    "BudgetUse",
    "Conversation",
    "Draft",
    "MasterPrompt",
    "Message",
    "Preset",
    "Provider",
    "PublishedTool",
    "Run",
    "RunTotal",
    "Snapshot",
    "Spending",
    "Step",
    "Tone",
    "ToolTotal",
    "Version",
    "Visitor",
    "Worker",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> type:
        """The models of features can be imported from here too."""
        model = apps.all_models["steward"].get(name.lower())
        if model is None or model.__name__ != name:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return model
