"""One turn of the model: every attempt at it is a step, priced and held against the budgets."""

import contextlib
import logging
import random
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db import InterfaceError, OperationalError
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import providers
from agents.accounting import budgets, estimates, pricing, spending
from agents.conf import conf
from agents.engine.journal import observers
from agents.engine.journal.execution import INTERRUPTED, Execution
from agents.engine.journal.interrupts import TooNew
from agents.engine.live.pieces import Piece
from agents.engine.prompting import omissions, prompt
from agents.engine.steps import line, traffic
from agents.engine.steps.question import Question
from agents.engine.steps.retries import Retries, is_outage
from agents.errors import RunFailed
from agents.models import Budget, Provider, Snapshot, Step
from agents.providers import Aborted, Endpoint, Message, ProviderError, Request, Usage
from tools.plumbing import sql
from tools.plumbing.connections import release_connections

logger = logging.getLogger("steward.engine")

# Reserved for an answer with its reasoning. It is not sent as a cap, which would cut long answers, and which
# models with a lower limit of their own would refuse.
EXPECTED_OUTPUT_TOKENS = 25_000
IN_ORDER = False  # a scripted model sets it: its turns are meant for one child after another


def call_model(
    execution: Execution, question: Question, new: Sequence[Message], must_answer: bool
) -> Message:
    retries, options = Retries(question), question.options
    while True:
        step = execution.next_step(
            "llm",
            options.action,
            exchange=question.exchange,
            agent=(options.agent or execution.run.agent)[:100],
            module=options.module[:100],
            action=options.action[:100],
        )
        if not execution.is_stored(step):
            if IN_ORDER:
                execution.lease.await_turn()
            retries.wait(execution)
            step.input = {"messages": list(new), "must_answer": must_answer, "show": question.is_shown}
            step.input |= {"trial": retries.trial} if retries.trial else {}
            ModelAttempt(execution, question, step, retries).make()
        elif not step.finished:
            step.close("failed", INTERRUPTED, _("The worker stopped during this call."))
            pricing.charge_lost_call(step, execution.config.presets[step.preset])
            _finish(execution, step)
        if step.status == "succeeded":
            return step.output["message"]
        retries.note(step)
        new = ()


def _finish(execution: Execution, step: Step, known: Sequence[Budget] = (), **options: Any) -> None:
    execution.save_with_usage(step, lambda: spending.book(execution.run, step, known), **options)


def _unless_database_is_away() -> contextlib.suppress:
    """For what only speeds others up, and must not cost this run a reply."""
    return contextlib.suppress(OperationalError, InterfaceError)


class ModelAttempt:
    def __init__(self, execution: Execution, question: Question, step: Step, retries: Retries) -> None:
        self.execution, self.question, self.step, self.retries = execution, question, step, retries
        self.lease = execution.lease
        self.preset = question.presets[0]
        if self.preset.kind not in providers.KINDS:
            raise TooNew(f"the kind of provider {self.preset.kind}")
        self.runs = [link.run for link in execution.chain]
        self.budgets = budgets.applying_to(self.runs, self.preset, execution.principal)
        self.received: dict[str, list[str]] = defaultdict(list)
        self.lengths: dict[str, int] = defaultdict(int)
        self.deployed_model = ""
        self.provider = Provider()
        self.strained = False  # the provider has failed someone lately, so a success is news
        self.error: ProviderError | None = None

    def make(self) -> None:
        step = self.step
        step.preset, step.model = self.preset.key, self.preset.model
        step.provider_id = self.preset.provider_id
        try:
            request = self._request()
            endpoint = self._endpoint()
            self._open()
        except (RunFailed, ProviderError) as error:
            step.input.pop("history", None)  # nothing was sent
            step.close("failed", error.code, error.message, error.detail)
            self.execution.save(step, before=self._store_prompt, **self._out_of_line())
            return
        release_connections()
        with observers.around(self.execution.run, step):
            self._send(endpoint, request)
        with self.lease.writing():
            _finish(self.execution, step, self.budgets, before=self._advise, **self._tell_omissions())
        self.provider.note_deployment(self.preset.model, self.deployed_model)
        if self.provider.max_concurrent or traffic.strains(self.provider):
            with _unless_database_is_away():
                line.call_up(self.provider.pk)
        if step.error_code == INTERRUPTED:
            self.lease.check()

    def _request(self) -> Request:
        question, preset, step = self.question, self.preset, self.step
        content = {
            "system": question.system,
            "instruction": question.context,
            "schema": question.format.schema if question.format else None,
            **question.toolbox.offer(),
        }
        step.prompt = Snapshot.of(content)
        cap = preset.max_output_tokens
        if self.budgets and not cap:
            expected = min(conf.BUDGET_OUTPUT_TOKENS or EXPECTED_OUTPUT_TOKENS, preset.context_window // 4)
            step.input["expected_output"] = expected
            cap = expected if conf.BUDGET_OUTPUT_TOKENS else None
        fixed = prompt.prompt_tokens(content)
        room = prompt.room_for_input(preset, cap) - fixed
        step.input |= {
            "max_output_tokens": cap,
            "stream": preset.stream and question.options.streaming is not False,
            "room": room,
            "target": room if question.target is None else min(room, question.target - fixed),
        }
        request = self.execution.prompter.request(step, self.execution.steps_before(step.position), preset)
        step.input["estimate"] = fixed + estimates.tokens(
            m for m in request.messages if m["role"] != "system"
        )
        return request

    def _endpoint(self) -> Endpoint:
        provider = sql.first(Provider, pk=self.preset.provider_id)
        if provider is None:
            raise RunFailed("preset_not_found", _("This agent's provider has been removed. Send it again."))
        self.provider, self.preset = provider, self.preset.at(provider)
        self.strained = self.preset.model in traffic.strains(provider)
        options = prompt.endpoint_options(self.step, self.preset)
        options |= dict.fromkeys(["timeout", "read_timeout"], conf.MODEL_TIMEOUT_SECONDS)
        return provider.endpoint(self.preset.model, **options)

    def _store_prompt(self) -> None:
        if self.step.prompt and self.step.prompt_id not in self.execution.stored_prompts:
            self.step.prompt.store()

    def _open(self) -> None:
        def before() -> None:
            if self.provider.max_concurrent or self.strained:
                traffic.admit(self.provider.pk, self.preset.model)
            self._store_prompt()
            if self.budgets:
                budgets.reserve(self.budgets, self.runs, self.step, self.preset)

        pause, since = 0.05, time.time()
        while not self.execution.is_stored(self.step):
            self.lease.check()
            self.step.started_at = timezone.now()
            try:
                self.execution.save(self.step, before=before, **self._out_of_line())
                break
            except traffic.Held as held:
                self._give_way(held)
                line.wait(
                    self.execution, self.provider.pk, self.step.model, held, since, self.retries.deadline
                )
            except budgets.FullyReserved:
                self.lease.sleep(pause * random.uniform(0.5, 1.5))
                pause = min(2 * pause, 1)
            self.budgets = budgets.applying_to(self.runs, self.preset, self.execution.principal)
        self.execution.stored_prompts.add(str(self.step.prompt_id))

    def _out_of_line(self) -> dict[str, Any]:
        """Naming the status makes listeners look at the run again."""
        return line.NOT_WAITING | {"status": "running"} if self.lease.run.delay else {}

    def _give_way(self, held: traffic.Held) -> None:
        """Fail without asking, if that begins or ends the wait for an outage, or changes the preset."""
        retries = self.retries
        decides = held.is_outage and (retries.passed_over or time.time() >= retries.deadline)
        if held.strain and (decides or retries.has_fallback):
            error = ProviderError(held.strain.code, "Not sent, because other calls have just failed so.")
            self.step.output = retries.advice(error, paused=True)
            if not retries.passed_over:
                self.step.output |= {"wait": 0, "retry_at": 0}  # it waits in the line instead
            raise error

    def _advise(self) -> None:
        """In the transaction that ends the call, so that the next 429 no longer counts it as under way."""
        if error := self.error:
            paused = is_outage(error) and traffic.note_failure(self.provider.pk, self.step, error)
            self.step.output |= self.retries.advice(error, paused=paused) | self.retries.remedy(
                error, self.step
            )

    def _tell_omissions(self) -> dict[str, Any]:
        """Mark the reply with what its request went without, and give the change that tells the user."""
        prompter, told = self.execution.prompter, self.lease.run.notices or []
        if self.step.status != "succeeded" or not prompter.newly_omitted:
            return {}
        omissions.mark(self.step.output["message"], prompter.newly_omitted, self.preset)
        return {"notices": told + [notice for notice in prompter.notices() if notice not in told]}

    def _note_answering(self) -> None:
        """Told at the first word, since others may be waiting for this trial call."""
        if self.strained:
            self.strained = False
            with _unless_database_is_away():
                traffic.note_success(self.provider.pk, self.step)
            release_connections()

    def _send(self, endpoint: Endpoint, request: Request) -> None:
        step = self.step
        try:
            reply = providers.complete(endpoint, request, on_delta=self._on_delta, abort=self.lease.abort)
        except Aborted:
            step.output = self._partial()
            step.close("failed", INTERRUPTED, _("The worker stopped during this call."))
            pricing.charge(step, self.preset, Usage())
        except ProviderError as error:
            logger.warning("Run %s: the model call failed: %s: %s", step.run_id, error.code, error.detail)
            step.output, self.error = self._partial(), error
            if not error.retries:
                self._note_answering()
            step.close("failed", error.code, error.message, error.detail)
            if error.billable or self.received:
                pricing.charge(step, self.preset, error.usage)
        else:
            self._note_answering()
            step.output = {"message": reply.message, "model": reply.model, "truncated": reply.truncated}
            if not reply.message["content"].startswith("".join(self.received.get("text", ()))):
                step.output["restated"] = True
            step.close("succeeded")
            pricing.charge(step, self.preset, reply.usage)
            self.deployed_model = reply.usage.deployed_model

    def _on_delta(self, kind: str, text: str) -> None:
        if self.step.input["show"] and len(self.runs) == 1:
            self.lease.channel.publish(Piece(kind, self.step.position, self.lengths[kind], text))
        self.received[kind].append(text)
        self.lengths[kind] += len(text)
        self._note_answering()

    def _partial(self) -> dict[str, Any]:
        text, reasoning = ("".join(self.received.get(kind, ())) for kind in ("text", "reasoning"))
        return (
            {"message": {"role": "assistant", "content": text, "reasoning": reasoning}}
            if self.received
            else {}
        )
