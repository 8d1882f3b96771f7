import pytest
from django.core.exceptions import ValidationError

from agents.transfer.document import BadFile
from agents.transfer.exporting import export_configuration
from agents.transfer.importing import import_configuration
from tests.support.agent_kit import grant
from tests.support.signin_fixtures import SECRET
from tests.tools.signin.conftest import whoami
from tools import registry, secrets
from tools.models import HttpSource, SignIn
from tools.signin.models import Account

ADMIN = "/admin/steward_tools/signin/"
FORM = {
    "name": "crm",
    "flow": "client_credentials",
    "url": "https://api.test/",
    "token_url": "https://login.test/token",
    "client_id": "steward",
    "client_authentication": "client_secret_basic",
}


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"url": "http://api.test/"}, "url"),
        ({"token_url": "https://login.internal/token"}, "token_url"),
        ({"token_url": ""}, "issuer"),
        ({"issuer": "https://login.test"}, "issuer"),
        ({"client_id": ""}, "client_id"),
        ({"flow": "authorization_code"}, "authorization_url"),
        ({"parameters": "redirect_uri=https://other.test"}, "parameters"),
        ({"parameters": "nonsense"}, "parameters"),
    ],
)
def test_settings_that_cannot_work_are_refused(db, change, field):
    with pytest.raises(ValidationError) as caught:
        SignIn(**FORM | change).full_clean()
    assert list(caught.value.message_dict) == [field]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"url": "https://other.test/v1/me"}, "sign_in"),
        ({"headers": "Authorization: Bearer {secret}"}, "headers"),
        ({"audience": "visitors"}, "audience"),
    ],
)
def test_a_source_must_fit_its_sign_in(sign_in, change, field):
    source = HttpSource.objects.first()
    source.full_clean()
    vars(source).update(change)
    with pytest.raises(ValidationError) as caught:
        source.full_clean()
    assert list(caught.value.message_dict) == [field]


def test_another_sign_in_outdates_a_tools_approvals(sign_in):
    before = registry.all_tools()["crm_notify"].edition
    HttpSource.objects.update(sign_in=SignIn.objects.create(name="other", url=sign_in.url))
    assert registry.all_tools()["crm_notify"].edition != before


def test_the_admin_keeps_the_secret_to_itself_and_to_its_address(boss, staff):
    boss.post(f"{ADMIN}add/", FORM | {"new_client_secret": "hush-hush"})
    row = SignIn.objects.get()
    page = f"{ADMIN}{row.pk}/change/"
    shown = boss.get(page).text
    assert "http://testserver/connections/crm/callback/" in shown
    assert "hush-hush" not in shown
    assert row.client_secret not in shown
    boss.post(page, FORM | {"label": "CRM"})
    assert secrets.decrypt(SignIn.objects.get().client_secret) == "hush-hush"
    moved = boss.post(page, FORM | {"token_url": "https://new.test/token"}, follow=True)
    assert "until you enter its secret" in moved.text
    assert SignIn.objects.get().client_secret == ""

    boss.force_login(grant(staff, "steward_tools.view_signin", "steward_tools.change_signin"))
    assert (boss.get(page).status_code, boss.post(page, FORM).status_code) == (200, 403)


def test_a_rename_tells_of_the_new_redirect_address(boss):
    form = FORM | {"flow": "authorization_code", "authorization_url": "https://login.test/agree"}
    assert "new redirect address" not in boss.post(f"{ADMIN}add/", form, follow=True).text
    renamed = boss.post(f"{ADMIN}{SignIn.objects.get().pk}/change/", form | {"name": "acme"}, follow=True)
    assert "with the service: http://testserver/connections/acme/callback/" in renamed.text


def test_a_user_with_an_account_is_deleted_in_the_admin(connected, client, owner, staff):
    client.post(f"/connections/{connected.pk}/")  # and with an attempt under way
    client.force_login(grant(staff, "auth.delete_user", "auth.view_user"))
    assert client.post(f"/admin/auth/user/{owner.pk}/delete/", {"post": "yes"}).status_code == 302
    assert not Account.objects.exists()


def test_the_file_holds_a_sign_in_without_secrets_or_tokens(connected, owner):
    text = export_configuration()
    assert "sign_in: crm" in text
    assert "client_secret" not in text
    assert import_configuration(text.encode()) == []
    assert whoami(owner) == "owner@crm"
    with pytest.raises(BadFile, match="There is no sign-in 'gone'"):
        import_configuration(text.replace("sign_in: crm", "sign_in: gone").encode())

    import_configuration(b"version: 1", prune=True)
    assert not SignIn.objects.exists()
    text = text.replace(
        "flow: authorization_code", f"flow: client_credentials\n    client_secret: '{SECRET}'"
    )
    import_configuration(text.encode())
    assert whoami(owner) == "site"
