from agents.models.agent import Agent, MasterPrompt, Tone
from agents.models.api_key import ApiKey
from agents.models.approval import Approval
from agents.models.batch import Batch, BatchRow
from agents.models.budget import Budget, BudgetUse, Spending
from agents.models.conversation import Attachment, Conversation, Message
from agents.models.evaluation import EvalCase, EvalResult, EvalRun
from agents.models.provider import Preset, Provider
from agents.models.published_tool import PublishedTool
from agents.models.run import Run
from agents.models.run_totals import RunTotal, ToolTotal
from agents.models.snapshot import Snapshot
from agents.models.step import Step
from agents.models.version import Draft, Version
from agents.models.webhook import Webhook, WebhookDelivery
from agents.models.worker import Worker

__all__ = [
    "Agent",
    "ApiKey",
    "Approval",
    "Attachment",
    "Batch",
    "BatchRow",
    "Budget",
    "BudgetUse",
    "Conversation",
    "Draft",
    "EvalCase",
    "EvalResult",
    "EvalRun",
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
    "Webhook",
    "WebhookDelivery",
    "Worker",
]
