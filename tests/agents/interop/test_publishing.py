import pytest
from django.contrib.auth.models import Group

from agents.models.published_tool import PublishedTool
from agents.transfer.exporting import export_configuration
from agents.transfer.importing import import_configuration
from tests.support.agent_kit import grant

ADMIN = "/admin/steward/publishedtool/"


def test_publishing_takes_the_permissions_that_the_tool_takes(client, staff, add_tool):
    @add_tool(effect="read", permission="auth.view_user")
    def census():
        return 7

    client.force_login(grant(staff, "steward.add_publishedtool", "steward.change_publishedtool"))
    form = {"tool": "census", "audience": "users", "active": "on"}

    assert "tool" in client.post(f"{ADMIN}add/", form).context["adminform"].errors
    grant(staff, "auth.view_user")
    assert client.post(f"{ADMIN}add/", form).status_code == 302
    staff.user_permissions.remove(staff.user_permissions.get(codename="view_user"))
    change = f"{ADMIN}{PublishedTool.objects.get().pk}/change/"
    assert client.post(change, form).status_code == 403
    assert (client.get(change).status_code, client.get(ADMIN).status_code) == (200, 200)


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("alias", {"alias": "get_run"}),
        ("alias", {"alias": "ask_anyone"}),
        ("alias", {"alias": "open_vault"}),
        ("alias", {"alias": "two words"}),
        ("tool", {"tool": "open_vault"}),
        ("groups", {"audience": "groups"}),
    ],
)
def test_a_clash_of_names_or_an_empty_audience_is_refused(client, superuser, field, values):
    PublishedTool.objects.create(tool="open_vault")
    client.force_login(superuser)

    reply = client.post(f"{ADMIN}add/", {"tool": "calculate", "audience": "users", **values})

    assert list(reply.context["adminform"].errors) == [field]


def test_publications_and_their_groups_travel_in_a_configuration_file(db):
    row = PublishedTool.objects.create(tool="calculate", alias="sum", audience="groups")
    row.groups.create(name="Clerks")
    text = export_configuration()
    row.delete()
    Group.objects.all().delete()

    import_configuration(text.encode())

    assert list(PublishedTool.objects.values_list("tool", "alias", "groups__name")) == [
        ("calculate", "sum", "Clerks")
    ]
