"""How an agent searches: by the tool `search_knowledge`, or before every answer."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.utils.translation import gettext_lazy as _

from agents import engine
from agents.accounting.estimates import text_tokens
from agents.definitions.spec import AgentSpec
from agents.engine import meter
from agents.errors import StewardError
from agents.features.knowledge import citations, embedding, rights
from agents.features.knowledge.models import Index
from agents.features.knowledge.search import MAX_QUERY_CHARS, Hit, search
from agents.models import Step
from agents.principals import Principal
from agents.services.access import Actor
from tools.plumbing import jsontext
from tools.schema import closed_object, definition

NAME = "search_knowledge"
NO_PASSAGE = "no_passage"  # the code of a step that found nothing
PASSAGES = 5
WINDOW_SHARE = 1 / 3  # of the model's window, at most

CITE = (
    "Answer from these passages only. After each claim, put its passage's number in brackets, like [%d]. "
    "If they do not answer the question, say that you do not know."
)
NOTHING = "No passage matches. Do not guess: say that you do not know."
TRY_AGAIN = (
    "No passage matches. Search once more in other words. If that fails too, say that you do not know."
)


class SearchKnowledge(engine.OwnTool):
    name, kind = NAME, "search"
    label: Any = _("Search knowledge")

    def __init__(self, agent: AgentSpec) -> None:
        self.bases, self.offered = agent.knowledge, not agent.search_first
        self.topics = ""

    def is_available(self, user: Any) -> bool:
        """It also learns what to say of itself, which is only what this user may search."""
        found = rights.bases_for(Principal.of(user), name__in=self.bases)
        self.topics = "".join(f"\n- {base.description or base.name} (in {base.language})" for base in found)
        return bool(found)

    def get_definition(self) -> dict[str, Any]:
        description = (
            f"Look something up in the business's own documents, before you answer about:{self.topics}"
        )
        query = {"type": "string", "minLength": 1, "maxLength": MAX_QUERY_CHARS}
        query["description"] = (
            "What to find, in the documents' language and in the words that they would use."
        )
        parameters = closed_object({"query": query}, ["query"])
        return definition(NAME, description, parameters)


def tools_of(agent: AgentSpec) -> Iterator[engine.OwnTool]:
    if agent.knowledge:
        yield SearchKnowledge(agent)
    if agent.direct_tool == embedding.TOOL and agent.module == "knowledge":
        yield embedding.EmbedTexts()


class SearchStep(embedding.MeteredStep):
    """The question's embedding is charged to this step."""

    name, label, template = "search", _("Search"), "admin/steward/knowledge/search_step.html"

    def take(self, execution: engine.Execution, step: Step) -> None:
        query, problems = step.input["arguments"]["query"], []
        step.action = "search"
        if was_interrupted := execution.is_stored(step):
            meter.count_as_lost(step, execution.config.presets)

        def embed(index: Index) -> bytes | None:
            try:
                if was_interrupted or execution.is_stored(step):  # a step pays for one request
                    actor = Actor(execution.principal)
                    return embedding.in_own_run(actor, execution.run.agent, index, [query])[0]
                return embedding.in_step(execution, step, index, [query], embedding.QUESTION_SECONDS)[0]
            except (embedding.NoVectors, StewardError) as error:
                problems.append(_("Only words were compared. %s") % error)
                return None

        bases = rights.bases_for(execution.principal, name__in=execution.config.agent.knowledge)
        found = search(bases, rights.readable(execution.user, bases, "document__"), query, PASSAGES, embed)
        hits = _fitting(execution, found)
        numbers, keep = citations.number(execution.lease.run, hits)
        passages = [{"number": number} | _for_model(hit) for number, hit in zip(numbers, hits, strict=True)]
        advice = CITE % numbers[0] if hits else NOTHING if step.exchange is None else TRY_AGAIN
        step.output = {"status": "success", "result": {"passages": passages, "advice": advice}}
        step.close("succeeded", "" if hits else NO_PASSAGE, "", jsontext.clean_text(" ".join(problems)))
        outsider = next((hit for hit in hits if hit.untrusted), None)
        meter.settle(
            execution, step, keep, **execution.distrust(f"“{outsider.title[:100]}”") if outsider else {}
        )

    def notes(self, step: Step) -> Iterator[Any]:
        if step.error_code == NO_PASSAGE:
            yield _("A search found no passage.")
        if step.status == "succeeded" and step.error_detail:
            yield _("The embedding model could not be asked, so a search compared only words.")

    def preview(self, step: Step, sensitive: Mapping[str, Sequence[str]]) -> str:
        if "result" not in step.output:
            return super().preview(step, sensitive)
        titles = ", ".join(
            f"[{each['number']}] {each['title']}" for each in step.output["result"]["passages"]
        )
        return f"{step.input['arguments']['query'][:100]} → {titles[:200] or _('nothing found')}"


def _for_model(hit: Hit) -> dict[str, Any]:
    return {name: value for name, value in hit.described().items() if value and name != "document"}


def _fitting(execution: engine.Execution, hits: Sequence[Hit]) -> list[Hit]:
    """The best one, and as many more as leave a small model room to answer."""
    config = execution.config
    used = (
        p
        for p in config.presets.values()
        if (p.key == config.agent.preset if config.agent.preset else p.active)
    )
    room = WINDOW_SHARE * next((preset.context_window for preset in used), 128_000)
    kept: list[Hit] = []
    for hit in hits:
        room -= text_tokens(hit.title + hit.headings + hit.text)
        if room >= 0 or not kept:
            kept.append(hit)
    return kept


def search_first(execution: engine.Execution, question: engine.Question, message: str) -> str:
    agent = execution.config.agent
    if not (agent.knowledge and agent.search_first and message.strip()) or question.options.stateless:
        return ""
    given = {"arguments": {"query": message[:MAX_QUERY_CHARS]}, "label": str(SearchKnowledge.label)}
    step = execution.next_step("search", NAME, effect="read", input=given)
    if not step.finished:
        step.behaviour.take(execution, step)
    result = step.output["result"]
    passages = [
        f"[{each['number']}] "
        + "\n".join(each[name] for name in ("title", "headings", "text") if name in each)
        for each in result["passages"]
    ]
    return "\n\n".join(
        ["The business's documents were searched for this message.", *passages, result["advice"]]
    )
