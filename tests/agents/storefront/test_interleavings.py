"""Messages, decisions, hand-overs and crashes in any order, also in the middle of an answer."""

import itertools
import random
import re
from collections import Counter

import pytest

from agents.engine import drive, recover_abandoned
from agents.engine.journal.interrupts import Outage
from agents.features.handover.models import Handover
from agents.models import Approval, Conversation, Message, Run
from agents.providers import Endpoint, build_body
from agents.testing import call
from tests.agents.storefront.conftest import said, say, work
from tests.support import model_rules
from tests.support.agent_kit import notes

pytestmark = pytest.mark.postgres


class Story:
    def __init__(self, seed, api, manager, model):
        self.dice, self.api, self.manager, self.model = random.Random(seed), api, manager, model
        self.talk = api.call("POST", "conversations/", {"agent": "helper"}).json()["id"]
        self.numbers, self.sent, self.replies = itertools.count(), [], []
        self.is_calm = False
        model.script(self.turn)

    def turn(self, request):
        self.model.script(self.turn)
        assert_calls_are_answered(request.messages)
        model_rules.check(build_body(Endpoint("mistral", "m", "p"), request), "mistral", responses=False)
        if not self.is_calm and self.dice.random() < 0.4:
            self.dice.choice(self.moves)()
        if not self.is_calm and self.dice.random() < 0.15:
            raise Outage
        asked = next(each for each in reversed(request.messages) if each["role"] == "user")
        kind, number = re.match(r"(\w+) (\d+)", asked["content"]).groups()
        if request.messages[-1]["role"] == "tool" or kind == "chat":
            return f"answer {number}"
        return call("refund", order=number) if kind == "refund" else call("hand_over", reason=number)

    @property
    def moves(self):
        return [
            *[self.write] * 4,
            self.decide,
            self.decide,
            self.withdraw,
            self.ask_for_person,
            self.reply,
            *[self.give_back] * 3,
        ]

    def write(self):
        self.sent.append(
            f"{self.dice.choice(['chat'] * 4 + ['refund'] * 4 + ['person'])} {next(self.numbers)}"
        )
        say(self.api, self.talk, self.sent[-1])

    def pending(self):
        found = list(Approval.objects.filter(status="pending").order_by("created_at"))
        return [self.dice.choice(found)] if found else []

    def decide(self):
        for approval in self.pending():
            self.manager.call(
                "POST", f"approvals/{approval.pk}/{self.dice.choice(['approve', 'approve', 'reject'])}/"
            )

    def withdraw(self):
        for approval in self.pending():
            self.api.call("POST", f"runs/{approval.run_id}/cancel/")

    def ask_for_person(self):
        if self.dice.random() < 0.5:
            assert self.api.call("POST", f"conversations/{self.talk}/handover/").status_code == 200

    def reply(self):
        for handover in Handover.objects.filter(closed_at=None):
            self.replies.append(f"staff {next(self.numbers)}")
            self.manager.call("POST", f"handovers/{handover.pk}/reply/", {"message": self.replies[-1]})

    def give_back(self):
        for handover in Handover.objects.filter(closed_at=None):
            self.manager.call("POST", f"handovers/{handover.pk}/close/")

    def work_a_little(self):
        recover_abandoned()
        if queued := list(Run.objects.filter(status="queued").order_by("created_at")):
            drive(self.dice.choice([queued[0], *queued]).pk)

    def play(self):
        for _ in range(45):
            self.dice.choice([*self.moves, *[self.work_a_little] * 12])()
        self.is_calm = True
        for _ in range(100):
            recover_abandoned()
            work()
            self.give_back()
            self.decide()
            if not Run.objects.filter(finished_at=None).exists():
                return
        raise AssertionError("The conversation is stuck.")


def assert_calls_are_answered(messages):
    waiting = []
    for message in [*messages, {"role": "user"}]:
        if message["role"] == "tool":
            assert message["tool_call_id"] == waiting.pop(0)
        else:
            assert not waiting
            waiting = [each["id"] for each in message.get("tool_calls", ())]


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 30))]
)
def test_no_message_is_lost_or_answered_twice(seed, api, manager, model, configure):
    configure(MAX_CRASHES=100, MAX_QUEUED_MESSAGES=100)
    story = Story(seed, api, manager, model)
    story.play()
    model.turns.clear()

    texts, rows = said(api, story.talk), list(Message.objects.order_by("offset"))
    assert [text for text in texts if text.split()[0] not in ("answer", "staff")] == story.sent
    assert [text for text in texts if text.startswith("staff")] == story.replies
    assert max(Counter(texts).values()) == 1
    assert [row.position for row in rows] == list(range(len(rows)))
    assert_calls_are_answered([row.as_sent() for row in rows])
    approved = [
        each.arguments["order"]
        for each in Approval.objects.filter(status="approved", step__status="succeeded")
    ]
    assert notes() == sorted(approved)
    assert not Run.objects.filter(status="failed").exists()
    assert not Conversation.objects.get().has_line

    # A message lacks its answer only if it went to staff, or was withdrawn.
    held, for_staff, since_answer = False, set(), set()
    for row in rows:
        since_answer = set() if row.role == "assistant" else since_answer | {row.run_id}
        if row.kind == "event":  # what had been waiting joins just ahead of it
            held = row.display["event"] != "closed"
            for_staff |= since_answer
        elif held:
            assert row.role != "assistant" or row.kind == "staff"
            for_staff.add(row.run_id)
    for run in Run.objects.filter(status="succeeded", purpose="answer").exclude(answer=""):
        assert run.answer in texts or run.pk in for_staff
    for run in Run.objects.filter(status="cancelled"):
        assert (
            run.all_approvals.filter(status="cancelled").exists()
            or Handover.objects.filter(created_at__gte=run.finished_at).exists()
        )
