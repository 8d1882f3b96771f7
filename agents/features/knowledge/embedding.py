"""Asks for vectors. Every request is a step of a run, so it is priced, logged and held against budgets."""

from array import array
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext_lazy as _

from agents import engine, providers
from agents.accounting.estimates import text_tokens
from agents.definitions.configuration import Configuration, PresetSpec, current_presets
from agents.definitions.spec import AgentSpec
from agents.engine import meter
from agents.errors import RunFailed
from agents.features.knowledge.index import vectors
from agents.features.knowledge.models import Index
from agents.models import Preset, Provider, Run, Step
from agents.providers import ProviderError
from agents.providers.errors import FAULTS
from agents.services.access import Actor
from agents.services.runs.starting import RunRequest, create_run
from tools.plumbing import jsontext
from tools.schema import definition

QUESTION_SECONDS, PASSAGES_SECONDS = 8, 45
# The hyphen keeps these apart from every agent's name.
INDEXING, SEARCHING = "knowledge-indexing", "knowledge-search"
TOOL = "embed_texts"


class NoVectors(Exception):
    """Its text is for staff."""

    def __init__(self, code: str, message: Any, detail: str = "") -> None:
        super().__init__(f"{message} {detail}".strip())
        self.code, self.message, self.detail = code, str(message), jsontext.clean_text(detail)
        self.may_pass = code == engine.INTERRUPTED or (code in FAULTS and FAULTS[code].retries > 0)
        self.is_about_text = code in ("bad_request", "context_overflow", "request_too_large", "refused")


def embedder_of(preset: Preset | PresetSpec | None, provider: Provider | None) -> str:
    """Vectors compare only if this is the same."""
    if preset is None or provider is None:
        return ""
    return jsontext.digest([provider.address, preset.model, sorted(preset.parameters.items())])[:32]


def preset_of(index: Index) -> PresetSpec:
    """As it is now, unless it has become another model since. Raises `NoVectors`."""
    kept = PresetSpec.from_data(index.preset)
    providers_by_key = Provider.objects.in_bulk()
    current = sorted(current_presets().values(), key=lambda preset: preset.id != kept.id)
    for preset in [*current, kept]:
        if embedder_of(preset, providers_by_key.get(preset.provider_id)) == index.embedder:
            return preset
    raise NoVectors("preset_not_found", _("The embedding model's provider has been moved or removed."))


def in_step(
    execution: engine.Execution, step: Step, index: Index, texts: Sequence[str], seconds: float
) -> list[bytes]:
    """For a step that is not stored yet, and that `meter.settle` gets afterwards. Raises `NoVectors`."""
    step.module = "knowledge"
    try:
        found = meter.pay_for(
            execution,
            step,
            preset_of(index),
            lambda endpoint: providers.embed(endpoint, texts, execution.lease.abort),
            tokens=sum(map(text_tokens, texts)),
            seconds=seconds,
        )
    except (RunFailed, ProviderError) as error:
        raise NoVectors(error.code, error.message, error.detail) from None
    if (known := vectors.dimensions(index.embedder)) not in (0, len(found[0])):
        text = _(
            "The server now gives vectors of %(now)d numbers instead of %(known)d, so it runs another model. "
            "Enter that model's name in the preset."
        )
        raise NoVectors("model_not_found", text % {"now": len(found[0]), "known": known})
    return [array("f", vector).tobytes() for vector in found]


class MeteredStep(engine.CallStep):
    def cut_short(self, run: Run, step: Step, heard: engine.Texts, crashed: bool) -> str:
        meter.count_as_lost(step, Configuration.load(run.config).presets)
        super().cut_short(run, step, heard, crashed)
        meter.book(run, step)
        return ""


@dataclass
class _Job:
    index: Index
    texts: Sequence[str]
    keep: Callable[[list[bytes]], object]
    vectors: list[bytes] = field(default_factory=list)
    error: NoVectors = field(
        default_factory=lambda: NoVectors(engine.INTERRUPTED, _("The request was cut short."))
    )


# In memory and not in the run, so that the log holds no copy of anyone's rows.
_job: ContextVar[_Job | None] = ContextVar("steward_embedding", default=None)


def in_own_run(
    actor: Actor, agent: str, index: Index, texts: Sequence[str], keep: Callable[[list[bytes]], object] = list
) -> list[bytes]:
    """`keep` gets the vectors in the transaction that books their cost. Raises `NoVectors`."""
    is_indexing = agent == INDEXING
    request = RunRequest(
        agent=AgentSpec(
            name=agent, label="Embedding", audience="visitors", direct_tool=TOOL, module="knowledge"
        ),
        data={"base": index.base.name, "texts": len(texts)},
        stateless=True,
        throttled=not actor.principal.visitor,  # their message has been counted
        via="indexing" if is_indexing else "search",
        purpose=Run.Purpose.INTERNAL,
    )
    run, job = create_run(actor, request), _Job(index, texts, keep)
    token = _job.set(job)
    try:
        engine.drive(run.pk)
    finally:
        _job.reset(token)
    if not job.vectors:
        raise job.error
    return job.vectors


class EmbedTexts(engine.OwnTool):
    name, kind, label = TOOL, "embedding", "Embedding"

    def get_definition(self) -> dict[str, Any]:
        parameters = {"type": "object", "properties": {"base": {}, "texts": {}}}
        return definition(TOOL, "", parameters)


class EmbeddingStep(MeteredStep):
    name, label = "embedding", _("Embedding")

    def take(self, execution: engine.Execution, step: Step) -> None:
        job, found = _job.get(), []
        is_indexing = execution.run.agent == INDEXING
        step.action = "index" if is_indexing else "search"
        try:
            if job is None or execution.is_stored(step):  # whoever asked has crashed, and will ask anew
                meter.count_as_lost(step, execution.config.presets)
                raise NoVectors(engine.INTERRUPTED, _("The worker stopped during this call."))
            found = in_step(
                execution, step, job.index, job.texts, PASSAGES_SECONDS if is_indexing else QUESTION_SECONDS
            )
        except NoVectors as error:
            step.output = {"status": "error", "message": error.message}
            step.close("failed", error.code, error.message, error.detail)
            if job:
                job.error = error
        else:
            step.output = {"status": "success", "result": {"vectors": len(found)}}
            step.close("succeeded")
        meter.settle(execution, step, lambda: job.keep(found) if job and found else None)
        if not (job and found):
            raise RunFailed(step.error_code, step.error_message, step.error_detail)
        job.vectors = found
