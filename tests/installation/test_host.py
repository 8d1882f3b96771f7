import re
from pathlib import Path

import openai
import pytest
from playwright.sync_api import expect

from tests.installation.environment import documented
from tests.installation.sites import BOSS, CUSTOMER, HERE, Host
from tests.installation.visitor import (
    ANSWER,
    MULTIPLY,
    QUESTION,
    log_in,
    open_pages,
    run_the_main_job,
    tool_result,
)
from tests.support.model_server import call
from tests.support.services import wait_until
from tests.support.site import PASSWORD

pytestmark = pytest.mark.timeout(600)

ADMIN_PAGES = """
from django.contrib import admin
from django.test import RequestFactory
from myco.people.models import Person

request = RequestFactory().get("/")
request.user = Person.objects.get(is_superuser=True)
for app in admin.site.get_app_list(request):
    for entry in app["models"] if app["app_label"].startswith("steward") else []:
        print(entry["admin_url"], entry.get("add_url") or "")
"""


@pytest.fixture(
    scope="module",
    params=[
        "no Celery on SQLite",
        pytest.param(
            "prefork Celery on PostgreSQL", marks=[pytest.mark.needs_redis, pytest.mark.needs_postgres]
        ),
    ],
)
def host(request, environment, model_server):
    extra, services = "", {}
    if "PostgreSQL" in request.param:
        extra = "[postgres]"
        services["DATABASE_URL"] = request.getfixturevalue("postgres_server").create_database()
        services["REDIS_URL"] = request.getfixturevalue("redis_server").create_database()
    environment.install(f"django-steward{extra} @ {environment.wheel}", "gunicorn")
    with Host(environment, model_server, **services) as host:
        yield host
        assert "Traceback" not in host.logs()


@pytest.fixture(scope="module")
def key(host):
    return host.manage("steward", "key", CUSTOMER)


@pytest.fixture(scope="module")
def office(host):
    return log_in(host.client(), "/sign-in/", BOSS)


def test_the_host_holds_every_line_that_the_docs_ask_for():
    for block in documented("existing-project.md", "python"):
        comment, code = block.split("\n", 1)
        files = HERE.glob("host*/" + re.search(r"project/\w+\.py", comment)[0])
        assert any(code in file.read_text() for file in files), block


def test_it_needs_no_migration_and_passes_the_deployment_check(host):
    assert host.manage("makemigrations", "--check", "--dry-run") == "No changes detected"
    assert "no issues" in host.manage("check", "--deploy", "--fail-level=DEBUG", "--settings=project.https")


def test_the_steward_program_finds_the_hosts_own_project_package(host):
    made = host.run("steward", "key", BOSS, DJANGO_SETTINGS_MODULE="project.settings")

    assert host.client(made).get("/ai/api/v1/agents/").status_code == 200
    assert not (host.directory / ".steward").exists()


def test_the_main_job_streams_over_rest(host, key, model):
    done = run_the_main_job(host.client(key), model, "/ai")

    if host.has_celery:  # by message, not only by the worker's own sweep
        wait_until(lambda: re.search(r"Task steward\.run\S+ succeeded", host.logs()))
    assert done["usage"]["output_tokens"] > 0


def test_a_tool_of_the_host_waits_for_staff_and_then_writes_once(host, key, office, model):
    model.script(call("lend", item="drill"), "It is yours.")
    api = host.client(key)
    run = api.post("/ai/api/v1/runs/", json={"agent": "workshop", "message": "A drill?", "wait": 60}).json()
    assert run["status"] == "waiting"
    open_pages(office, ["/office/steward/approval/"], "/assets/")

    approve = f"/ai/api/v1/approvals/{run['approvals'][0]['id']}/approve/"
    assert api.post(approve).status_code == 403
    assert office.post(approve, headers={"X-CSRFToken": office.cookies["csrftoken"]}).status_code == 200

    wait_until(lambda: api.get(f"/ai/api/v1/runs/{run['id']}/").json()["status"] == "succeeded", 60)
    result = tool_result(model.requests[-1])
    assert result["loans"] == 1
    assert result["process"].startswith("celery ForkPoolWorker" if host.has_celery else "gunicorn")
    assert BOSS in office.get(f"/office/steward/run/{run['id']}/change/").text


def test_an_openai_client_gets_a_streamed_answer(host, key, model):
    model.script(MULTIPLY, ANSWER)
    client = openai.OpenAI(base_url=f"{host.url}/ai/openai/v1", api_key=key, http_client=host.client())
    messages = [{"role": "user", "content": QUESTION}]

    chunks = client.chat.completions.create(model="assistant", messages=messages, stream=True)

    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices) == ANSWER


def test_attachments_stay_out_of_the_public_storage(host, key):
    api = host.client(key)
    upload = api.post("/ai/api/v1/uploads/", files={"file": ("note.txt", b"Private")}).json()

    assert api.get(f"/ai/api/v1/uploads/{upload['id']}/").content == b"Private"
    assert len(list(filter(Path.is_file, (host.directory / "private").rglob("*")))) == 1
    assert not (host.directory / "public").exists()


def test_every_admin_page_opens(host, key, office, model):
    done = run_the_main_job(host.client(key), model, "/ai")
    pages = host.shell(ADMIN_PAGES).split()
    assert {"/office/steward/agent/add/", "/office/steward_tools/httpsource/"} <= set(pages)
    # An admin with a single row, such as the master prompt, sends its list there.
    office.follow_redirects = True
    pages += ["/office/", "/office/steward/", f"/office/steward/run/{done['id']}/change/"]
    searches = [f"{page}?q=customer" for page in pages if page.count("/") == 4 and "#" not in page]

    open_pages(office, [*pages, *searches, "/ai/api/v1/docs/", "/ai/api/v1/schema/"], "/assets/")
    assert CUSTOMER in office.get("/office/steward/run/", params={"user": CUSTOMER}).text


@pytest.mark.needs_chromium
def test_the_chat_page_and_the_bubble_answer(host, model, page):
    def respond(request):
        if not request.get("tools"):
            return "A title"
        return ANSWER if request["messages"][-1]["role"] == "tool" else MULTIPLY

    def ask(chat):
        box = chat.get_by_role("textbox", name="Message", exact=True)
        expect(box).to_be_focused(timeout=60_000)  # the scripts have loaded
        box.fill(QUESTION)
        box.press("Enter")
        expect(chat.locator(".answer").last).to_contain_text(ANSWER, timeout=60_000)

    model.respond = respond
    page.goto(f"{host.url}/ai/?agent=assistant")
    page.get_by_label("Address").fill(CUSTOMER)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    ask(page)
    expect(page).to_have_url(re.compile("/ai/c/"))

    page.goto(host.url)
    page.get_by_role("button", name="Chat with Assistant").click()
    ask(page.frame_locator("steward-chat iframe"))
    # No title may be left to take a turn from the next test's script.
    wait_until(lambda: sum(not request.get("tools") for request in model.requests) == 2)
