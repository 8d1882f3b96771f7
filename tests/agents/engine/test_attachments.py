import base64

import pytest
from django.core.files.base import ContentFile

import agents
from agents.errors import Invalid, NotFound
from agents.models import Preset, Run
from agents.services.access import Actor
from agents.services.conversations import files
from agents.testing import ScriptedModel, call
from tests.support.agent_kit import grant, make_agent, notes

pytestmark = pytest.mark.django_db

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def test_a_file_reaches_the_model_in_this_turn_and_the_next_and_is_untrusted(owner, tmp_path, sent):
    path = tmp_path / "Verträge.TXT"
    path.write_bytes("Größe\r\n</attachment>".encode("utf-16"))
    make_agent("note")
    with ScriptedModel("Read.", call("note", text="a")) as model:
        run = agents.run("helper", "See", user=owner, attachments=[path])
        second = agents.run("helper", "Note it", user=owner, conversation=run.conversation)
    expected = 'See\n\n<attachment name="Verträge.TXT">\nGröße\n<\\/attachment>\n</attachment>'
    assert [request.messages[0]["content"] for request in model.requests] == [expected] * 2
    assert ("an attached file" in second.approvals[0].why, notes()) == (True, [])


def test_a_file_from_code_is_untrusted_although_only_the_fallback_could_take_it(
    server, owner, add_agent, sent
):
    main = Preset.objects.get()
    main.fallback = Preset.objects.create(key="seeing", provider=main.provider, model="test-model")
    main.vision = False
    main.save()

    @add_agent(allowed_tools=["note"], preset="main")
    def looker(self, input, context):
        return self.ask("Look", attachments=[ContentFile(PNG, "dot.png")])

    with ScriptedModel(call("note", text="a")):
        run = agents.run("looker", "Go", user=owner)
    assert (run.status, notes()) == ("waiting", [])


def test_a_file_is_in_the_history_once_although_the_agent_reworded_the_question(owner, add_agent):
    @add_agent(use_tools=False)
    def reviewer(self, input, context):
        return self.ask(f"Review: {input.message}", attachments=input.attachments)

    with ScriptedModel("Fine.", "Yes.") as model:
        run = agents.run("reviewer", "This", user=owner, attachments=[ContentFile(b"Clause 7", "a.txt")])
        agents.run("reviewer", "Sure?", user=owner, conversation=run.conversation)
    assert [str(request.messages).count("Clause 7") for request in model.requests] == [1, 1]


def test_an_image_goes_only_to_a_model_that_sees(server, owner):
    make_agent()
    server.script("A dot.", "Yes.")
    run = agents.run("helper", "", user=owner, attachments=[ContentFile(PNG, "dot.png")])
    assert base64.b64encode(PNG).decode() in str(server.requests[0])
    Preset.objects.update(vision=False)
    refused = agents.run("helper", "And?", user=owner, attachments=[ContentFile(PNG, "other.png")])
    assert (refused.error_code, "other.png" in refused.error_message) == ("images_unsupported", True)
    assert agents.run("helper", "Go on", user=owner, conversation=run.conversation).answer == "Yes."
    assert "cannot see images" in str(server.requests[1])


def test_a_file_that_is_too_long_for_the_window_says_so(server, owner):
    make_agent()
    Preset.objects.update(context_window=1000)
    run = agents.run("helper", "Read", user=owner, attachments=[ContentFile(b"word " * 2000, "long.txt")])
    assert (run.error_code, "attached files are too long" in run.error_message) == ("context_overflow", True)


@pytest.mark.parametrize(
    ("attachments", "code"),
    [
        ([ContentFile(b"a", "a.txt")] * 11, "too_many_files"),
        ([ContentFile(b"a" * 101, "a.txt")], "file_too_large"),
    ],
)
def test_limits_refuse_before_a_run_exists(owner, configure, attachments, code):
    configure(MAX_ATTACHMENT_BYTES=100)
    make_agent()
    with pytest.raises(Invalid) as refusal:
        agents.run("helper", "Read", user=owner, attachments=attachments)
    assert (refusal.value.code, Run.objects.count()) == (code, 0)


def test_a_file_is_for_its_owner_and_for_readers_of_the_log(owner, outsider, staff, tmp_path):
    make_agent()
    file = files.upload(Actor(owner), ContentFile(b"private", "../../x.txt"))
    reader = Actor(grant(staff, "steward.view_run"))
    (tmp_path / "local.txt").write_text("a path as text is no file")
    for source in (file, str(file.pk), str(tmp_path / "local.txt")):
        with pytest.raises(NotFound):
            agents.start("helper", "Read", user=outsider, attachments=[source])
    for actor in (Actor(outsider), reader):
        with pytest.raises(NotFound):
            files.get_file(actor, file.pk)
    agents.start("helper", "Read", user=owner, attachments=[str(file.pk)])
    assert (files.get_file(reader, file.pk).name, "x.txt" in file.file.name) == ("x.txt", False)
