"""A django-oscar shop gets an assistant from a configuration file, one tool and one template tag."""

import email
import email.policy
import json
import re

import pytest
from playwright.sync_api import expect

from tests.installation.sites import OscarShop
from tests.installation.visitor import log_in, tool_result
from tests.support.model_server import call
from tests.support.services import wait_until
from tests.support.site import PASSWORD

pytestmark = pytest.mark.timeout(600)

PRODUCT = "/catalogue/the-vert-sencha_1/"
API = "/ai/api/v1"
REFUNDS = """
from oscar.core.loading import get_model

for each in get_model("payment", "Transaction").objects.all():
    print(each.source.order.number, each.txn_type, each.amount)
"""
MONDAY_COMES = """
from django.apps import apps
from django.utils import timezone

apps.get_model("steward.Trigger").objects.filter(agent="comptable").update(next_at=timezone.now())
"""


@pytest.fixture(scope="module")
def shop(environment, model_server):
    # Oscar is not in the lock file, so its release is named here.
    oscar = "django-oscar[sorl-thumbnail]==4.2.1"
    environment.install(f"django-steward @ {environment.wheel}", oscar, "gunicorn")
    with OscarShop(environment, model_server) as shop:
        yield shop
        assert "Traceback" not in shop.logs()


@pytest.fixture
def guest(shop):
    return shop.client(shop.client().post(f"{API}/visitors/", json={"agent": "vendeur"}).json()["token"])


@pytest.fixture(scope="module")
def alice(shop):
    return customer(shop, "alice")


@pytest.fixture(scope="module")
def manager(shop):
    return with_csrf(log_in(shop.client(), "/admin/login/", "manager"))


@pytest.fixture
def page(page, shop):
    """Oscar asks another site for jQuery before it uses its own copy, and the shop serves no pictures."""

    def is_missing(url):
        return not url.startswith(shop.url) or url.endswith((".jpg", ".ico"))

    page.route(is_missing, lambda route: route.fulfill(body=""))
    return page


def with_csrf(client):
    client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
    return client


def customer(shop, name):
    client = shop.client()
    client.get("/accounts/login/")
    form = {"login-username": f"{name}@example.com", "login-password": PASSWORD, "login_submit": "1"}
    assert with_csrf(client).post("/accounts/login/", data=form).status_code == 302
    return with_csrf(client)


def ask(client, model, *turns):
    model.script(*turns)
    reply = client.post(f"{API}/runs/", json={"agent": "vendeur", "message": "Bonjour", "wait": 60})
    assert reply.status_code == 201, reply.text
    return reply.json()


def results(model):
    return [json.loads(each["content"]) for each in model.requests[-1]["messages"] if each["role"] == "tool"]


def heard(model):
    return json.dumps(model.requests, ensure_ascii=False)


def mails(shop, address):
    files = (shop.directory / "mail").glob("*")
    sent = [email.message_from_bytes(file.read_bytes(), policy=email.policy.default) for file in files]
    return [each for each in sent if each["To"] == address]


@pytest.mark.needs_chromium
def test_a_guest_gets_a_cited_policy_in_a_french_bubble_and_keeps_it_after_a_login(shop, model, page):
    def say(message, *turns):
        model.script(*turns)
        box = chat.get_by_role("textbox", name="Message", exact=True)
        box.fill(message)
        chat.get_by_role("button", name="Envoyer", exact=True).click()

    page.goto(shop.url + PRODUCT)
    page.get_by_role("button", name="Discuter avec Le vendeur").click()
    chat = page.frame_locator("steward-chat iframe")
    expect(chat.get_by_role("textbox", name="Message", exact=True)).to_be_focused(timeout=60_000)
    wait_until(lambda: "trente" in shop.manage("steward", "knowledge", "search", "conditions", "retour"), 60)

    say("Puis-je le rendre ?", call("search_knowledge", query="retourner un article"), "Trente jours [1].")
    chat.get_by_role("button", name="Source 1: Retours").click(timeout=60_000)
    expect(chat.get_by_text("pendant trente jours")).to_be_visible()
    expect(chat.get_by_role("link", name="Ouvrir la source")).to_have_attribute(
        "href", re.compile("/retours/$")
    )
    assert "Les membres" not in heard(model)

    say("Remboursez-moi.", call("offer_login"), "Connectez-vous.")
    chat.get_by_role("link", name="Connexion").click(timeout=60_000)
    page.locator("[name=login-username]").fill("bruno@example.com")
    page.locator("[name=login-password]").fill(PASSWORD)
    page.locator("[name=login_submit]").click()
    expect(chat.get_by_text("Puis-je le rendre ?").last).to_be_visible(timeout=60_000)

    say("La 100002.", call("search_my_orders"), call("refund_order", number="100002"), "Entendu.")
    card = chat.get_by_role("group", name="En attente de l’approbation")
    expect(card).to_contain_text("42,00 €", timeout=60_000)
    expect(card).to_contain_text("Cette action doit être approuvée par l’équipe.")
    expect(card).not_to_contain_text("Chercher dans vos commandes")  # the warning is for staff
    card.get_by_role("button", name="Retirer").click()
    chat.get_by_role("dialog").get_by_role("button", name="Retirer").click()
    expect(card).to_be_hidden(timeout=60_000)


def test_no_unpublished_product_reaches_the_model(guest, model):
    searches = [{}, {"query": "blanc"}, {"filters": {"id": 4}}, {"filters": {"id": 5}}]
    ask(guest, model, [call("search_products", each) for each in searches], "Voilà.")

    everything, *hidden = [each["result"]["rows"] for each in results(model)]
    prices = {row["title"]: row["stockrecords"][0]["price"] for row in everything}
    assert prices == {"Thé vert Sencha": 12.5, "Thé noir Assam": 9, "Tasse en grès": 21}
    assert hidden == [[], [], []]
    assert "Inédit" not in heard(model)


def test_a_guest_gets_no_orders_though_some_have_no_customer(guest, model):
    ask(guest, model, [call("search_my_orders"), call("refund_order", number="100003")], "Non.")

    offered = {tool["function"]["name"] for tool in model.requests[0]["tools"]}
    assert offered == {"search_products", "search_knowledge", "hand_over", "offer_login"}
    assert [each["status"] for each in results(model)] == ["error", "error"]
    assert "Tasse" not in heard(model)


def test_a_customer_gets_her_own_orders_with_their_lines_and_no_others(alice, model):
    others = [call("get_my_orders", id=2), call("get_my_orders", id=3)]
    ask(alice, model, [call("search_my_orders"), *others], "Voilà.")

    own, *refused = results(model)
    [order] = own["result"]["rows"]
    assert (order["number"], order["total_incl_tax"]) == ("100001", 43)
    lines = {(line["title"], line["quantity"]) for line in order["lines"]}
    assert lines == {("Thé vert Sencha", 2), ("Thé noir Assam", 2)}
    assert [each["status"] for each in refused] == ["error", "error"]
    assert not re.search("100002|100003|Tasse", heard(model))


def test_a_refund_is_booked_once_and_only_after_a_manager_approves(shop, alice, manager, model):
    strangers = ask(alice, model, call("refund_order", number="100002"), "Non.")
    assert (strangers["status"], strangers["approvals"]) == ("succeeded", [])

    run = ask(alice, model, call("refund_order", number="100001"), "C’est fait.")
    approve = f"{API}/approvals/{run['approvals'][0]['id']}/approve/"
    assert run["status"] == "waiting"
    assert alice.post(approve).status_code == 403
    assert "43,00" in manager.get("/admin/steward/approval/").text
    assert shop.shell(REFUNDS) == ""

    assert [manager.post(approve).status_code for _ in range(2)] == [200, 409]
    wait_until(lambda: alice.get(f"{API}/runs/{run['id']}/").json()["answer"] == "C’est fait.", 60)
    assert "Remboursée" in alice.get("/accounts/orders/100001/").text

    again = ask(alice, model, call("refund_order", number="100001"), "Non.")
    assert (again["status"], again["approvals"]) == ("succeeded", [])
    assert shop.shell(REFUNDS) == "100001 Refund 43.00"


def test_a_manager_takes_over_from_the_agent(shop, guest, manager, model):
    conversation = ask(guest, model, call("hand_over", reason="Colis perdu"))["conversation"]
    messages = f"{API}/conversations/{conversation}/messages/"

    [mail] = wait_until(lambda: mails(shop, "manager@example.com"), 60)
    assert mail["Subject"] == "1 conversation attend une personne"
    assert "Colis perdu" in manager.get("/admin/steward/handover/").text
    [handover] = manager.get(f"{API}/handovers/").json()["results"]
    desk = f"{API}/handovers/{handover['id']}"
    assert guest.post(messages, json={"message": "Il y a quelqu’un ?"}).is_success
    assert "quelqu’un" in manager.get(f"{desk}/messages/").text
    assert manager.post(f"{desk}/reply/", json={"message": "Je le cherche."}).is_success

    assert guest.get(messages).text.count("Je le cherche.") == 1
    assert len(model.requests) == 1


def test_new_reviews_are_moderated(shop, model):
    model.respond = lambda request: json.dumps({"status": 2 if "casino" in str(request["messages"]) else 1})
    reader = shop.client()
    reader.get(f"{PRODUCT}reviews/add/")
    for body in ("Gagnez au casino", "Un thé délicieux"):
        form = {"title": "Avis", "score": 5, "body": body, "name": "Zoé", "email": "zoe@example.com"}
        assert with_csrf(reader).post(f"{PRODUCT}reviews/add/", data=form).status_code == 302

    admin = log_in(shop.client(), "/admin/login/", "admin")
    statuses = re.compile(r'"field-status">([^<]+)')
    listed = "/admin/reviews/productreview/"
    wait_until(lambda: sorted(statuses.findall(admin.get(listed).text)) == ["Approuvé", "Refusé"], 60)
    page = reader.get(PRODUCT).text
    assert ("Un thé délicieux" in page, "casino" in page) == (True, False)
    assert len(model.requests) == 2
    assert "zoe@example.com" not in heard(model)


def test_the_owner_gets_the_weeks_sales_by_mail(shop, model):
    model.script(
        call("aggregate_sales", function="sum", field="total_incl_tax"),
        lambda request: f"Ventes : {json.dumps(tool_result(request))}",
    )
    shop.shell(MONDAY_COMES)

    [mail] = wait_until(lambda: mails(shop, "owner@example.com"), 60)
    assert mail["Subject"] == "Ventes-hebdomadaires"
    assert re.match(r"Ventes : .*\b127\b", mail.get_content())


@pytest.mark.needs_chromium
def test_the_admins_scripts_work_beside_djangos_own_sidebar(shop, page):
    page.goto(f"{shop.url}/admin/")
    page.locator("[name=username]").fill("admin")
    page.locator("[name=password]").fill(PASSWORD)
    page.locator("[type=submit]").click()
    links = page.locator("#content a.addlink[href*=steward]")
    links.first.wait_for()

    for address in links.evaluate_all("links => links.map((link) => link.href)"):
        assert page.goto(address).status == 200
