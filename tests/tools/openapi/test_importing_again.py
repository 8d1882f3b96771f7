import pytest
from django.core.management import CommandError

from agents.transfer.exporting import export_configuration
from agents.transfer.importing import import_configuration
from tools import secrets
from tools.models import HttpSource, McpServer, ToolGroup

pytestmark = pytest.mark.postgres

UNCHANGED = "0 added, 0 changed, 3 unchanged, 0 skipped."


@pytest.fixture
def listing(run, depot):
    """The operation `listOrders`, once it has been imported."""
    run(depot, "--secret-env", "key=KEY", "--secret-env", "login=LOGIN")
    return depot["paths"]["/orders"]["get"]


def row(**lookup):
    return HttpSource.objects.get(**lookup or {"name": "depot__listOrders"})


def test_rules_bound_parameters_secrets_and_edits_stay(run, depot, listing):
    tool = row()
    vars(tool).update(name="orders", audience="staff", approval="user", description="Mine.", headers="X-A: 1")
    tool.save()
    tool.parameters.filter(name="customer").update(filled_by="user_id", sensitive=True)
    tool.parameters.filter(name="ids").delete()
    listing |= {"summary": "Theirs.", "operationId": "findOrders"}
    listing["parameters"][0]["schema"]["enum"].append("DK")
    listing["parameters"][1]["required"] = True
    listing["parameters"][3]["name"] = "cursor"
    depot["servers"] = [{"url": "https://eu.depot.test/v2"}]
    del depot["paths"]["/notes"]
    before = export_configuration()
    dry = run(depot, "--dry-run")
    assert export_configuration() == before
    printed = run(depot)
    assert dry.startswith(printed)
    assert printed.splitlines()[0].split("; ") == [
        "Changed orders: url: https://eu.depot.test/v1/orders → https://eu.depot.test/v2/orders",
        "description changed in the document, and your edit stays",
        "query parameter country changed (schema)",
        "query parameter customer changed (required)",
        "query parameter cursor added",
        "query parameter pageToken removed",
    ]
    assert "left as it is: depot__post_notes" in printed
    tool = row(name="orders")
    assert (tool.audience, tool.approval, tool.description, tool.headers) == (
        "staff",
        "user",
        "Mine.",
        "X-A: 1",
    )
    assert secrets.decrypt(tool.secret) == "k-123"
    assert [(each.name, each.filled_by) for each in tool.parameters.all()] == [
        *[("country", "model"), ("customer", "user_id"), ("X-Trace", "model")],
        *[("key", "secret"), ("cursor", "model")],
    ]
    assert ToolGroup.objects.get(name="depot").tools == ["orders", "depot__saveOrder", "depot__post_notes"]
    assert "0 changed" in run(depot)


def test_a_bound_parameter_is_not_lost_to_a_new_name(run, depot, listing):
    row().parameters.filter(name="customer").update(filled_by="user_id")
    listing["parameters"][1]["name"] = "customerId"
    assert "no longer has the bound query parameter customer." in run(depot)
    assert not row().parameters.filter(name="customerId").exists()
    row().parameters.filter(name="customer").update(name="customerId")
    assert "0 skipped" in run(depot)
    assert row().parameters.get(name="customerId").filled_by == "user_id"


def test_a_secret_goes_to_new_tools_but_never_to_another_server(run, depot, listing):
    depot["paths"]["/stock"] = {"get": {}}
    depot["paths"]["/far"] = {"get": {"servers": [{"url": "https://far.test"}]}}
    run(depot)
    assert [secrets.decrypt(row(name=f"depot__get_{name}").secret) for name in ("stock", "far")] == [
        "k-123",
        "",
    ]
    assert "clears its secrets" in run(depot, "--base-url", "https://other.test/")
    run(depot)
    assert (row().url, row().secret) == ("https://other.test/orders", "")


def test_a_configuration_file_carries_the_tools_and_their_origin(run, depot, listing):
    exported = export_configuration()
    HttpSource.objects.all().delete()
    import_configuration(exported.encode())
    assert export_configuration() == exported
    assert UNCHANGED in run(depot)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--operation", "listOrder"], "Did you mean listOrders"),
        (["--secret-env", "KEY"], "The credentials: key, login"),
        (["--secret-env", "login=KEY"], "USER:PASSWORD"),
        (["--audience", "permission"], "Give a permission"),
        (["--base-url", "depot.test"], "must be a full"),
        (["--base-url", "http://localhost"], "no operation can be used"),
    ],
)
def test_a_mistake_saves_nothing(run, depot, options, message):
    with pytest.raises(CommandError, match=message):
        run(depot, *options)
    assert not HttpSource.objects.exists()
    assert not ToolGroup.objects.filter(name="depot").exists()


def test_it_takes_nothing_elses_name(run, depot):
    group = ToolGroup.objects.create(name="depot", tools=["calculate"])
    with pytest.raises(CommandError, match="holds other tools"):
        run(depot)
    group.delete()
    McpServer.objects.create(name="depot", url="https://depot.test/")
    with pytest.raises(CommandError, match="An MCP server is named depot"):
        run(depot)


def test_an_audience_is_needed_only_for_new_tools(run, depot):
    run(depot, "--operation", "listOrders", audience="staff")
    depot["paths"]["/orders"]["get"]["parameters"][0]["schema"]["enum"] = ["DK"]
    with pytest.raises(CommandError, match=r"new tools: .*depot__saveOrder.* Add --audience"):
        run(depot, audience=None)
    printed = run(depot, "--operation", "listOrders", audience=None)
    assert ("0 added, 1 changed" in printed, "audience" in printed) == (True, False)
    assert HttpSource.objects.get().audience == "staff"
