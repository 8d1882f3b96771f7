"""What `record_public` left behind goes on after an upgrade."""

import pytest

from tests.releases.record_public import POLICY
from tests.releases.site import DEPOT_TOKEN, RELEASES, ask, post, read
from tests.releases.test_data import OnPostgresql, OnSqlite, Restored, approve
from tests.support.services import wait_until

# Tokens are bound to the address that they are for, and the depot has another port than at the recording.
MOVE_TOKENS = """
from django.apps import apps
sign_in = apps.get_model("steward_tools.SignIn").objects.get()
here = sign_in.edition
sign_in.url, sign_in.token_url = "{0}", "{0}/token"
sign_in.registrations.filter(edition=sign_in.edition).update(edition=here)
"""


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda release: release.name, scope="class")
class Public(Restored):
    def test_the_visitor_is_given_back_to_an_agent_that_reads_what_staff_said(self, site):
        public, visitor = site.recorded["public"], site.clients["visitor"]
        assert read(visitor, f"/api/v1/conversations/{public['conversation']}/")["handover"]
        site.clients["admin"].post(f"{public['handover']}close/").raise_for_status()
        run = ask(visitor, "front_desk", "Thanks", conversation=public["conversation"])
        assert run["status"] == "succeeded"
        sent = str(site.model.requests[-1])
        assert "Send it back." in sent
        assert "A regular." not in sent

    def test_the_stored_index_finds_the_document(self, site):
        found = post(site.clients["ana"], "/api/v1/knowledge/policies/search/", json={"query": "returning"})
        assert POLICY in str(found)

    def test_the_agent_remembers(self, site):
        ask(site.clients["ana"], "front_desk", "Hello")
        assert "Takes size 41" in str(site.model.requests[-1])

    def test_a_tool_calls_with_the_stored_token(self, site):
        site.python(MOVE_TOKENS.format(site.recorded["addresses"][3]))
        ask(site.clients["ana"], "storekeeper", "Is it in stock?")
        received = [(each.target, each.headers["Authorization"]) for each in site.depot.received]
        assert received == [("/stock", f"Bearer {DEPOT_TOKEN}")]

    def test_a_sender_goes_on_and_their_repeated_message_is_not_answered_again(self, site):
        assert site.client().post(**site.recorded["public"]["message"]).is_success
        site.whatsapp.numbers = iter(range(200, 300))  # past the ids of the recording
        body, headers = site.whatsapp.write("Good evening")
        assert site.client().post("/channels/wa/", content=body, headers=headers).is_success
        [answer] = wait_until(site.whatsapp.texts, what="the answer")
        assert "Good evening" in answer
        assert "Good morning" in str(site.model.requests[-1])

    def test_a_repeated_request_does_not_fire_the_trigger_again(self, site):
        order = site.recorded["public"]["order"]
        assert site.client().post(**order["request"]).json() == {"firing": order["firing"], "repeated": True}

    def test_the_waiting_workflow_takes_only_its_remaining_step(self, site):
        earlier = site.actions()
        run, requests = approve(site, "quote", "admin")
        assert (run["answer"], site.actions(), requests) == ("Agreed: Done: note Quote A-2", earlier, 0)


class TestOnSqlite(OnSqlite, Public):
    pass


class TestOnPostgresql(OnPostgresql, Public):
    pass
