from agents.models import batch, evaluation, published_tool, version, webhook  # noqa: F401
from agents.models.agent import Agent, MasterPrompt, Tone
from agents.models.api_key import ApiKey
from agents.models.approval import Approval
from agents.models.budget import Budget, BudgetUse, Spending
from agents.models.conversation import Attachment, Conversation, Message
from agents.models.provider import Preset, Provider
from agents.models.run import Run
from agents.models.snapshot import Snapshot
from agents.models.step import Step
from agents.models.worker import Worker

__all__ = [
    "Agent",
    "ApiKey",
    "Approval",
    "Attachment",
    "Budget",
    "BudgetUse",
    "Conversation",
    "MasterPrompt",
    "Message",
    "Preset",
    "Provider",
    "Run",
    "Snapshot",
    "Spending",
    "Step",
    "Tone",
    "Worker",
]
