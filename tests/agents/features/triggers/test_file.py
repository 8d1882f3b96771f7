import pytest

from agents.features.triggers import checking
from agents.features.triggers.models import Trigger
from agents.models import Budget
from agents.transfer.document import BadFile
from agents.transfer.exporting import export_configuration
from agents.transfer.importing import import_configuration

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]
FILE = b"""
agents:
  - {name: sorter, audience: users}
triggers:
  - {name: triage, agent: sorter, event: create, model: shop.Ticket, fields: [subject, message],
     message: Sort this ticket., write_back: {team: team}, run_as: bot, budget_cost: "2.50"}
  - {name: weekly, agent: sorter, schedule: "0 8 * * 1", timezone: Asia/Jakarta, message: Sum up last week.,
     mail_to: [owner@example.com], run_as: bot}
  - {name: orders, agent: sorter, event: request, message: Check it., run_as: bot,
     secret: a-long-secret-of-the-sender}
"""


def test_a_file_goes_in_and_comes_out_without_its_secret(bot):
    import_configuration(FILE)
    orders, triage, weekly = Trigger.objects.all()
    assert (triage.run_as, triage.write_back, weekly.next_at.hour) == (bot, {"team": "team"}, 1)
    assert str(Budget.objects.get()) == "Trigger triage: $2.5 per day"
    exported = export_configuration()
    assert "run_as: bot" in exported
    assert "secret" not in exported
    assert import_configuration(FILE) == import_configuration(exported.encode(), prune=True) == []
    assert checking.secret_of(Trigger.objects.get(pk=orders.pk)) == "a-long-secret-of-the-sender"
    assert Budget.objects.count() == 1
    Trigger.objects.all().delete()
    import_configuration(exported.encode())
    assert export_configuration() == exported


def test_pruning_removes_a_trigger_but_not_the_agent_of_one_that_stays(bot):
    import_configuration(FILE)
    with pytest.raises(BadFile, match="used by the trigger triage"):
        import_configuration(b"triggers:" + FILE.split(b"triggers:")[1], prune=True)
    import_configuration(FILE.split(b"triggers:")[0], prune=True)
    assert (Trigger.objects.count(), Budget.objects.count()) == (0, 0)


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        ("run_as: bot, budget", "run_as: nobody, budget", "no user with this username"),
        ("run_as: bot, budget", "budget", "run_as.*required"),
        ("triage, agent: sorter", "triage, agent: sortre", "Did you mean"),
        ("shop.Ticket", "auth.Group", "no model 'auth.Group'"),
        ("[subject, message]", "[subject, body]", "no field “body”"),
        ("[subject, message]", "[[subject]]", "list of field names"),
        ("{team: team}", "{customer: team}", "cannot be written"),
        ("{team: team}", "{team: [team]}", "Give each field the key"),
        ("event: create,", "event: create, filter: {state: 1},", "not a field to filter by"),
        ("event: create,", "event: create, watch: [subject],", "only for the event change"),
        ("event: create,", "", "only for the event create or change"),
        ("0 8 * * 1", "0 25 * * 1", "bad hour"),
        ("Asia/Jakarta", "../Jakarta", "Give a time zone"),
        ("Asia/Jakarta", "localtime", "Give a time zone"),
        ("owner@example.com", "owner", "not an email address"),
        ("a-long-secret-of-the-sender", "short", "20 characters"),
        ("message: Check it.,", "", "what the agent should do"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_imported(bot, old, new, text):
    with pytest.raises(BadFile, match=text):
        import_configuration(FILE.replace(old.encode(), new.encode()))
    assert not Trigger.objects.exists()
