"""No turn may ruin a conversation: it goes on without the part that is in the way, and says so."""

import base64
import json
import struct
import zlib

import pytest
from django.core.files.base import ContentFile
from django.db import connection, transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import agents
from agents.engine.prompting.prompt import logged_request
from agents.models import Attachment, Preset, Provider, Run
from agents.retention.erasing import remove_text
from agents.services.access import Actor
from agents.services.runs import control
from agents.services.runs.describing import describe_run, steps_of
from tests.support.agent_kit import make_agent
from tests.support.model_server import call, calls, fail, say

pytestmark = pytest.mark.django_db

BAD_IMAGE = fail(400, {"error": {"code": "invalid_image_format", "message": "No."}})
STALE = fail(400, {"error": {"code": "invalid_encrypted_content", "message": "No."}})
FLAGGED = fail(400, {"error": {"code": "bio_policy", "message": "No."}})


def picture(name, shade):
    """One grey pixel."""
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes([0, shade])),
    ]
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in [*chunks, b"IEND"]
    )
    return ContentFile(b"\x89PNG\r\n\x1a\n" + b"".join(framed), name)


def holds(body, name):
    """Whether the request has the image of this name."""
    for attachment in Attachment.objects.filter(name=name):
        with attachment.file.open("rb") as file:
            return base64.b64encode(file.read()).decode() in json.dumps(body)
    return False


def refusing(shades, failure=BAD_IMAGE):
    marks = [base64.b64encode(picture("", shade).read()).decode() for shade in shades]
    return lambda body: failure if any(mark in json.dumps(body) for mark in marks) else "Fine."


def text_file(name, tokens):
    return ContentFile(b"word" * tokens, name)


def codes(run):
    return [notice["code"] for notice in run.notices or ()]


class Chat:
    def __init__(self, user):
        self.user, self.conversation = user, None

    def __call__(self, message, *files):
        run = agents.run("helper", message, user=self.user, conversation=self.conversation, attachments=files)
        self.conversation = run.conversation
        return run


@pytest.fixture
def chat(server, owner, add_tool):
    @add_tool(effect="read")
    def fetch(text: str, times: int):
        return text * times

    make_agent("fetch")
    server.respond = "Fine."
    chat = Chat(owner)
    chat("My name is Ada.")
    return chat


def speak_responses(server):
    provider = Provider.objects.get()
    provider.kind = server.flavour = "openai"
    provider.set_key("key")
    provider.save()


def test_a_refused_image_is_found_among_others_named_once_and_not_sent_again(server, owner, chat):
    server.respond = refusing([2])
    chat("Look", picture("old.png", 0))
    run = chat("Compare", picture("a.png", 1), picture("bad.png", 2), picture("c.png", 3))
    [notice] = describe_run(Actor(owner), run)["notices"]
    assert (run.answer, notice["code"], "bad.png" in notice["message"]) == ("Fine.", "image_refused", True)
    later = chat("And now?")
    assert (later.answer, later.steps.count(), codes(later)) == ("Fine.", 1, [])
    body = server.requests[-1]
    assert [holds(body, name) for name in ("old.png", "a.png", "bad.png", "c.png")] == [
        True,
        True,
        False,
        True,
    ]
    assert ("Ada" in str(body), '"bad.png" was attached, but cannot' in str(body)) == (True, True)
    remove_text(Run.objects.all())
    assert Run.objects.get(pk=run.pk).notices is None


def test_several_refused_images_are_all_left_out_and_another_model_gets_them(server, chat):
    server.respond = refusing([1, 2])
    assert codes(chat("Look", picture("a.png", 1), picture("b.png", 2))) == ["image_refused"] * 2
    Preset.objects.update(model="better")
    server.respond = "Seen."
    assert (chat("Again").answer, holds(server.requests[-1], "a.png")) == ("Seen.", True)


def test_a_single_question_is_not_answered_without_its_image(server, owner, chat):
    server.respond = refusing([1])
    run = agents.run("helper", "Read it", user=owner, stateless=True, attachments=[picture("a.png", 1)])
    assert (run.error_code, run.steps.count()) == ("image_refused", 1)
    run.attachments.get().file.delete(save=False)
    run = agents.run("helper", "Read it", user=owner, stateless=True, attachments=[run.attachments.get()])
    assert (run.error_code, "a.png" in run.error_message) == ("file_not_found", True)


@pytest.mark.parametrize("failure", [fail(400), fail(413), fail(400, "This model does not support images.")])
def test_an_image_that_fails_its_turn_for_a_vague_reason_does_not_fail_the_next(server, chat, failure):
    server.respond = refusing([1], failure)
    assert chat("Look", picture("a.png", 1)).status == "failed"
    run = chat("Never mind")
    assert (run.answer, codes(run), "Ada" in str(server.requests[-1])) == ("Fine.", ["image_refused"], True)


def test_an_image_is_not_blamed_when_going_without_it_does_not_help(server, chat):
    chat("Look", picture("a.png", 1))
    server.script(fail(400), fail(400))
    run = chat("More")
    assert (run.error_code, codes(run)) == ("bad_request", [])
    assert (chat("More").answer, holds(server.requests[-1], "a.png")) == ("Fine.", True)


def test_rejected_reasoning_is_dropped_once_and_new_reasoning_is_replayed(server, chat):
    speak_responses(server)
    server.script(
        calls(call("fetch", text="old result", times=1), reasoning="Old."), say("A.", reasoning="Old.")
    )
    chat("First")
    server.respond = lambda body: STALE if "Old." in str(body) else say("B.", reasoning="New.")
    run = chat("Second")
    assert (run.answer, codes(run)) == ("B.", ["reasoning_refused"])
    assert [logged_request(step, steps_of(run)) for step in steps_of(run)] == server.requests[-2:]
    run = chat("Third")
    assert (run.steps.count(), codes(run)) == (1, [])
    assert all(text in str(server.requests[-1]) for text in ("Ada", "old result", "A.", "New."))
    server.respond = STALE
    run = chat("Fourth")
    assert (run.error_code, run.steps.count()) == ("reasoning_refused", 2)


def test_what_was_learnt_survives_an_answer_that_code_reworded(server, owner, chat, add_agent):
    @add_agent()
    def wrapper(self, input, context):
        return agents.Output(self.ask(input.message, attachments=input.attachments).answer.upper())

    server.respond = refusing([1])
    given = {"user": owner, "conversation": chat.conversation}
    assert agents.run("wrapper", "Look", attachments=[picture("a.png", 1)], **given).answer == "FINE."
    assert agents.run("wrapper", "More", **given).steps.count() == 1


def test_a_file_that_left_the_storage_is_named_once_and_is_used_again_when_it_is_back(server, chat):
    file = chat("Look", picture("gone.png", 1)).attachments.get().file
    file.storage.delete(file.name)
    run = chat("More")
    assert (run.answer, codes(run), "gone.png" in str(run.notices)) == ("Fine.", ["file_missing"], True)
    assert logged_request(run.steps.get(), steps_of(run)) == server.requests[-1]
    assert (codes(chat("More")), "Ada" in str(server.requests[-1])) == ([], True)
    file.storage.save(file.name, picture("", 1))
    chat("More")
    assert holds(server.requests[-1], "gone.png")


def test_a_file_that_is_too_long_takes_nothing_else_with_it(server, chat):
    Preset.objects.update(context_window=4000)
    run = chat("Read both", text_file("long.txt", 9000), ContentFile(b"Clause 7", "short.txt"))
    assert run.error_code == "context_overflow"
    assert chat("Then this", text_file("longer.txt", 20_000)).error_code == "context_overflow"
    run = chat("What is my name?")
    assert all(text in str(server.requests[-1]) for text in ("Ada", "Read both", "Clause 7", "Then this"))
    assert (codes(run), "long.txt" in run.notices[0]["message"]) == (["file_too_long"] * 2, True)
    assert logged_request(run.steps.get(), steps_of(run)) == server.requests[-1]
    assert codes(chat("Thanks")) == []
    Preset.objects.update(context_window=128_000)
    chat("And now?")
    assert "word" * 20_000 in str(server.requests[-1])


def test_a_file_that_fits_stays_whole_until_another_needs_its_room(server, chat):
    Preset.objects.update(context_window=4000)
    chat("Read", text_file("one.txt", 1800))
    assert (codes(chat("More")), "word" * 1800 in str(server.requests[-1])) == ([], True)
    run = chat("Read", text_file("two.txt", 1700))
    assert (codes(run), "Ada" in str(server.requests[-1])) == (["file_too_long"], True)


def test_a_long_result_does_not_push_out_the_turns_before_it(server, chat):
    Preset.objects.update(context_window=4000)
    server.script(call("fetch", text="data", times=9000))
    chat("Fetch")
    assert (codes(chat("More")), "Ada" in str(server.requests[-1])) == (["text_cut"], True)


def test_the_user_is_told_once_when_old_turns_no_longer_fit(server, chat):
    Preset.objects.update(context_window=1000)
    assert [code for _ in range(12) for code in codes(chat("word" * 60))] == ["turns_left_out"]
    assert "Ada" not in str(server.requests[-1])


def test_a_declined_message_is_not_sent_again_but_is_still_shown(server, chat):
    server.respond = lambda body: FLAGGED if "forbidden" in str(body) else "Fine."
    run = chat("Something forbidden")
    assert (run.error_code, codes(run)) == ("refused", ["turn_withheld"])
    assert (chat("Something else").answer, "Ada" in str(server.requests[-1])) == ("Fine.", True)
    assert run.messages.get().content == "Something forbidden"


MISHAPS = [
    *("none", "bad image", "vague image", "lost file", "long file", "long message", "long result", "cancel"),
    *("file over the server's window", "file over the account's limit", "flagged message", "flagged result"),
    *("new account", "wrong key", "outage", "broken stream", "empty reply", "cut call"),
]


class Vendor:
    """Turns a request down for what it holds, every time, as a real one does."""

    def __init__(self):
        self.account = 0

    def __call__(self, body):
        text = json.dumps(body)
        stale = any(f"Account {old}." in text for old in range(self.account)) and "input" in body
        faults = [
            (FLAGGED, "forbidden" in text),
            (STALE, stale),
            (fail(400, "The prompt is too long."), "wide" * 6000 in text),
            (fail(429, "Request too large on tokens per min (TPM)."), "fast" * 6000 in text),
        ]
        found = [turn for turn, applies in faults if applies]
        found += [turn for turn in (refusing([1])(body), refusing([2], fail(400))(body)) if turn != "Fine."]
        return found[0] if found else say("Fine.", reasoning=f"Account {self.account}.")


def suffer(mishap, chat, server):
    files = {
        "bad image": picture("bad.png", 1),
        "vague image": picture("vague.png", 2),
        "lost file": picture("lost.png", 3),
        "long file": text_file("long.txt", 50_000),
        "file over the server's window": ContentFile(b"wide" * 12_000, "wide.txt"),
        "file over the account's limit": ContentFile(b"fast" * 12_000, "fast.txt"),
    }
    scripts = {
        "long result": [
            calls(*(call("fetch", text=text, times=12_000) for text in ("abcd", "efgh", "ijkl")))
        ],
        "flagged result": [call("fetch", text="denforbid", times=2)],
        "wrong key": [call("fetch", text="a", times=1), fail(401)],
        "outage": [fail(503)] * 4,
        "broken stream": [say("Half of it", cut_after=1)] * 4,
        "empty reply": [say("")] * 3,
        "cut call": [calls(call("fetch", text="a", times=1), finish="length")],
    }
    message = {"long message": "word" * 45_000, "flagged message": "forbidden"}.get(mishap, "Try")
    server.respond.account += mishap == "new account"
    server.script(*scripts.get(mishap, ()))
    if mishap == "cancel":
        given = {"user": chat.user, "conversation": chat.conversation, "attachments": [files["long file"]]}
        control.cancel_run(Actor(chat.user), agents.start("helper", message, **given))
    else:
        run = chat(message, *([files[mishap]] if mishap in files else []))
        if mishap == "lost file":
            run.attachments.get().file.delete(save=False)
    server.turns.clear()


@pytest.mark.slow
@settings(
    max_examples=60, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
@given(
    rounds=st.lists(st.lists(st.sampled_from(MISHAPS), min_size=1, max_size=3), min_size=1, max_size=3),
    responses=st.booleans(),
)
def test_after_any_failed_turns_the_next_succeeds_with_the_earlier_history(server, chat, rounds, responses):
    with transaction.atomic():
        connection.atomic_blocks[-1]._from_testcase = True  # each example is a test of its own
        server.flavour, server.respond = "compatible", Vendor()
        if responses:
            speak_responses(server)
        Preset.objects.update(context_window=32_000)
        facts = ["Ada"]
        for mishaps in rounds:
            for mishap in mishaps:
                suffer(mishap, chat, server)
            facts.append(f"Fact {len(facts)}.")
            run = chat(facts[-1])
            assert (run.error_code, run.answer) == ("", "Fine.")
            assert [fact for fact in facts if fact not in str(server.requests[-1])] == []
        server.requests.clear()
        transaction.set_rollback(True)
