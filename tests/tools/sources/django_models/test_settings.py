import pytest
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError

from tests.host.admin import AccountAdmin
from tests.tools.sources.django_models.ledger import ACCOUNTS, ALL, BY_ADMIN, ENTRIES, Tools
from tools import registry
from tools.models.http_sources import HttpSource
from tools.models.model_sources import ModelSource

USERS = {"name": "me", "model": "auth.User", "scope": "owner", "owner_path": "pk", "operations": ["get"]}
CLOSED = ["sessions.Session", "auth.Permission", "auth.Group", "admin.LogEntry", "steward_tools.ModelSource"]


@pytest.mark.parametrize(
    ("settings", "blamed"),
    [
        *[(ENTRIES | {"model": model}, "model") for model in [*CLOSED, "no.Such"]],
        *[
            (USERS | {"readable_fields": [name]}, "readable_fields")
            for name in ["password", "is_superuser", "is_staff", "groups", "user_permissions"]
        ],
        (ENTRIES | {"readable_fields": ["account__holder__password"]}, "readable_fields"),
        (ENTRIES | {"readable_fields": ["account__api_token"]}, "readable_fields"),
        (ENTRIES | {"readable_fields": "title"}, "readable_fields"),
        (ENTRIES | {"readable_fields": [["title"]]}, "readable_fields"),
        (ENTRIES | {"writable_fields": ["id"]}, "writable_fields"),
        (ENTRIES | {"writable_fields": ["account__name"]}, "writable_fields"),
        (ENTRIES | {"writable_fields": []}, "writable_fields"),
        (ENTRIES | {"operations": ["drop"]}, "operations"),
        (ENTRIES | {"owner_path": "topic"}, "owner_path"),
        (ENTRIES | {"owner_path": ""}, "owner_path"),
        (ENTRIES | {"scope": "public", "owner_path": ""}, "operations"),
        (ENTRIES | {"related_rows": ["host.Topic"]}, "related_rows"),
        (ENTRIES | {"untrusted": False}, "untrusted"),
        (ENTRIES | {"database": "elsewhere"}, "database"),
        (ENTRIES | {"permission": "host.fly"}, "permission"),
        (ENTRIES | {"name": "My entries"}, "name"),
        (ENTRIES | {"page_size": 5000}, "page_size"),
        (ACCOUNTS | {"writable_fields": ["holder"]}, "writable_fields"),
        (ACCOUNTS | {"writable_fields": ["iban"]}, "writable_fields"),
        (ACCOUNTS | {"owner_path": "members", "writable_fields": ["balance"]}, "operations"),
        ({"name": "t", "model": "host.Topic", "operations": ["get"], "readable_fields": ["name"]}, "scope"),
    ],
)
def test_unsafe_or_senseless_settings_are_refused(db, settings, blamed):
    with pytest.raises(ValidationError) as caught:
        ModelSource(**settings).full_clean()
    assert list(caught.value.message_dict) == [blamed]


def test_active_sources_give_tools_in_one_query_and_unchecked_ones_give_none(
    db, django_assert_num_queries, caplog
):
    ModelSource.objects.create(**ENTRIES)
    ModelSource.objects.create(**ACCOUNTS, active=False)
    ModelSource.objects.create(**USERS, readable_fields=["password"])
    with django_assert_num_queries(1):
        tools = list(ModelSource.load_tools())
        names = [tool.get_definition()["function"]["name"] for tool in tools]
    assert names == [f"{verb}_entries" for verb in ALL]
    assert [tool.effect for tool in tools] == ["read"] * 3 + ["write"] * 3
    assert registry.find(["get_entries"])["get_entries"].source == "model"
    assert "model source me gives no tools" in caplog.text


def test_a_name_that_another_tool_would_hide_is_refused(db):
    address = {"method": "GET", "url": "https://api.example.com/", "audience": "staff"}
    HttpSource.objects.create(name="get_entries", description="Entries.", **address)
    with pytest.raises(ValidationError, match="already a tool named get_entries"):
        ModelSource(**ENTRIES).full_clean()


def test_schemas_come_from_the_fields(entries):
    schema = entries["create"].get_definition()["function"]["parameters"]
    assert schema["required"] == ["account", "title"]
    assert schema["properties"]["kind"]["enum"] == ["in", "out"]
    assert schema["properties"]["title"] == {"type": "string", "maxLength": 50}
    assert schema["properties"]["topic"]["type"] == ["integer", "null"]


def test_free_text_is_untrusted_until_someone_says_otherwise():
    reads = ACCOUNTS | {"operations": ["search"], "writable_fields": []}
    assert Tools(reads)["search"].untrusted
    assert not Tools(reads, untrusted=False)["search"].untrusted
    assert not Tools(reads, readable_fields=["balance"])["search"].untrusted


def test_text_that_customers_write_through_another_source_cannot_be_trusted(db):
    source = ModelSource(**ENTRIES | BY_ADMIN, untrusted=False)
    source.full_clean()
    ModelSource.objects.create(**ACCOUNTS)
    with pytest.raises(ValidationError, match="through the source accounts"):
        source.full_clean()


def test_people_can_read_their_own_account_only(owner, outsider):
    tools = Tools(USERS, readable_fields=["email"])
    assert tools.call("get", owner, id=owner.pk) == {"id": owner.pk, "email": owner.email}
    assert "was found" in tools.call("get", owner, id=outsider.pk)


def test_only_an_active_superuser_publishes(staff, superuser):
    source = ModelSource(**ENTRIES)
    source.check_publisher(superuser)
    for user in (None, staff, User(is_superuser=True, is_active=False)):
        with pytest.raises(PermissionDenied):
            source.check_publisher(user)


def test_a_superuser_cannot_publish_rows_that_the_admin_hides_from_them(books, superuser, monkeypatch):
    monkeypatch.setattr(AccountAdmin, "get_queryset", lambda self, _: self.model.objects.filter(iban=None))
    ModelSource(**ENTRIES | BY_ADMIN).check_publisher(superuser)
    for settings in (ACCOUNTS, ENTRIES):
        with pytest.raises(ValidationError, match="does not show you all accounts"):
            ModelSource(**settings).check_publisher(superuser)
