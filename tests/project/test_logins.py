import time

import pytest
from django.test import Client

from project import logins
from tests.support.site import PASSWORD

FORMS = ["/accounts/login/", "/admin/login/"]


def attempt(client, password, username="staff", form=FORMS[0], **extra):
    return client.post(form, {"username": username, "password": password}, **extra)


def use_up_attempts(client, **options):
    for _ in range(logins.MAX_FAILURES):
        assert attempt(client, "wrong", **options).status_code == 200


def test_someone_who_is_not_staff_logs_in_and_out(client, owner):
    assert attempt(client, PASSWORD, "owner").url == "/"
    assert client.session["_auth_user_id"] == str(owner.pk)
    assert client.post("/accounts/logout/").url == "/accounts/login/"
    assert "_auth_user_id" not in client.session


def test_a_wrong_password_is_explained_and_the_name_is_kept_as_text(client, db):
    page = attempt(client, "wrong", '"><b>').text
    assert "do not match" in page
    assert 'value="&quot;&gt;&lt;b&gt;"' in page


@pytest.mark.parametrize("first", FORMS)
@pytest.mark.parametrize("then", FORMS)
def test_too_many_failures_on_either_form_refuse_even_the_right_password(client, staff, first, then):
    use_up_attempts(client, form=first)
    response = attempt(client, PASSWORD, form=then)
    assert response.status_code == 429
    assert "Try again in 5 minutes" in response.text
    assert 0 < int(response["Retry-After"]) <= logins.WINDOW_SECONDS
    assert "_auth_user_id" not in client.session


def test_other_spellings_of_the_name_share_the_count(client, staff):
    use_up_attempts(client)
    assert attempt(client, PASSWORD, " ｓtaff ").status_code == 429


def test_other_accounts_and_addresses_are_not_locked_out(client, staff, owner):
    use_up_attempts(client)
    assert attempt(client, PASSWORD, "owner").status_code == 302
    assert attempt(client, PASSWORD, REMOTE_ADDR="127.0.0.2").status_code == 302


def test_logging_in_resets_the_count(client, staff):
    attempt(client, "wrong")
    attempt(client, PASSWORD)
    use_up_attempts(client)


def test_the_refusal_ends_with_time(client, staff, monkeypatch):
    use_up_attempts(client)
    later = time.time() + logins.WINDOW_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert attempt(client, PASSWORD).status_code == 302


@pytest.mark.parametrize("form", FORMS)
def test_a_form_without_its_token_logs_nobody_in_or_out(staff, form):
    client = Client(enforce_csrf_checks=True)
    assert "out of date" in attempt(client, PASSWORD, form=form).text
    assert "_auth_user_id" not in client.session
    client.force_login(staff)
    assert "still logged in" in client.post(form.replace("login", "logout")).text
    assert "_auth_user_id" in client.session
