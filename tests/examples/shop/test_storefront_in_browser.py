"""A customer's whole way through the shop window, on Celery, with a worker killed at each of its points."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.agents.chat.driving import ChatModel, button, expect_answer, message_box
from tests.support.browser import assert_accessible, log_in
from tests.support.model_server import call, hold, say
from tests.support.services import wait_until
from tests.support.site import PASSWORD, Site

pytestmark = [pytest.mark.needs_chromium, pytest.mark.needs_redis, pytest.mark.needs_postgres]

SCREENS = {
    "desktop": {},
    "phone": {"viewport": {"width": 375, "height": 700}, "is_mobile": True, "has_touch": True},
}


class Shop:
    def __init__(self, site, model):
        self.site, self.model = site, model
        self.workers = [site.start_worker()]

    def script_with_a_kill(self, *turns):
        """The worker dies while the model thinks about the last of these turns. Call the result to do it."""
        held = hold(turns[-1])
        self.model.script(*turns[:-1], held, turns[-1])

        def kill():
            assert held.reached.wait(60)
            self.kill()
            held.release()

        return kill

    def kill(self):
        self.workers[-1].kill()
        self.workers[-1].wait()
        self.workers.append(self.site.start_worker())

    def count(self, rows):
        return int(self.site.shell(f"from examples.shop.models import *; print({rows}.count())"))


@pytest.fixture
def shop(redis_server, postgres_server):
    with ChatModel() as model:
        env = model.env | {"STEWARD_LEASE_SECONDS": "4", "STEWARD_LANGUAGES": "en,fr"}
        with Site(apps=["examples.shop"], redis=redis_server, postgres=postgres_server, env=env) as site:
            site.manage("shop_demo")
            yield Shop(site, model)
        assert model.refusals == []


def open_bubble(page, name="Chat with Shop assistant"):
    launcher = button(page, name)
    expect(launcher).to_be_visible()
    if launcher.get_attribute("aria-expanded") == "false":
        launcher.click()
    return page.frame_locator("steward-chat iframe")


def write(chat, text):
    message_box(chat).fill(text)
    button(chat, "Send").click()
    expect(message_box(chat)).to_have_value("")


@pytest.mark.timeout(300)
@pytest.mark.parametrize("screen", SCREENS)
def test_from_guest_to_remembered_customer(browser, shop, screen):
    site, model, errors = shop.site, shop.model, []
    ready = "from agents.models import Document as D; print(D.objects.exclude(status='ready').count())"
    wait_until(lambda: site.shell(ready) == "0", 90, "the policies")
    with browser.new_context(**SCREENS[screen]) as context, browser.new_context() as office:
        page, desk = context.new_page(), office.new_page()
        for each in (page, desk):
            each.on("pageerror", lambda error: errors.append(str(error)))

        page.goto(f"{site.url}/shop/")
        page.get_by_role("link", name="Hoodie, grey").click()
        chat = open_bubble(page)
        expect(chat.get_by_text("Hello! Ask me about sizes")).to_be_visible()
        kill = shop.script_with_a_kill(call("search_knowledge", query="send back"), say("Yes, unworn [1]."))
        write(chat, "Can I send this back?")
        kill()
        expect_answer(chat, "Yes, unworn")
        expect(chat.get_by_role("list", name="Sources")).to_contain_text("Returns")
        assert '\\"name\\": \\"Hoodie\\"' in json.dumps(model.requests[0])

        kill = shop.script_with_a_kill(call("offer_login"), say("Please log in first."))
        write(chat, "Refund my order")
        kill()
        expect_answer(chat, "Please log in first.")
        assert_accessible(page.frames[1])
        chat.locator(".answer").get_by_role("link", name="Log in").click()
        page.get_by_label("Username").fill("customer1")
        page.get_by_label("Password").fill(PASSWORD)
        button(page, "Log in").click()
        expect(page.get_by_role("heading", name="Hoodie, grey")).to_be_visible()
        chat = open_bubble(page)
        expect(chat.locator(".said")).to_have_text(["Can I send this back?", "Refund my order"])

        kill = shop.script_with_a_kill(call("refund_order", order_number="A-1001"))
        write(chat, "It is A-1001")
        write(chat, "I wear size M, by the way")
        expect(chat.get_by_text("Queued.")).to_be_visible()
        again = shop.script_with_a_kill(call("remember", text="Wears size M"), say("Noted."))
        kill()
        expect(chat.get_by_role("group", name="Waiting for staff")).to_be_visible()
        again()
        expect_answer(chat, "Remembered: Wears size M")

        log_in(desk, site.url, "manager", then="/admin/steward/handover/")
        expect(desk.get_by_text("Nobody is waiting")).to_be_visible()
        kill = shop.script_with_a_kill(call("hand_over", reason="Asks for a person"))
        write(chat, "A person, please")
        kill()
        expect(chat.get_by_text("Waiting for a person.")).to_be_visible()
        desk.locator(".sl-card h2 a").click()
        expect(desk.get_by_text("Refund order is waiting for approval.")).to_be_visible()
        desk.get_by_label("Your reply").fill("I am on it.")
        write(chat, "Hello?")
        expect(desk.locator(".sl-said-user").last).to_contain_text("Hello?")
        assert_accessible(desk, "#content")
        button(desk, "Send reply").click()
        expect(chat.locator(".answer").last).to_contain_text("I am on it.")
        shop.kill()
        button(desk, "Give back to the agent").click()
        expect(chat.get_by_text("You are talking to the agent again.").first).to_be_visible()

        kill = shop.script_with_a_kill(say("Your refund of €54 is booked."))
        desk.goto(f"{site.url}/admin/steward/approval/")
        button(desk, "Approve").click()
        kill()
        expect(chat.locator(".answer", has_text="Your refund of €54 is booked.")).to_have_count(1)
        expect(chat.locator(".verdict")).to_have_text(["Approved"])
        assert_accessible(page.frames[1])
        assert shop.count("Refund.objects") == 1

    with browser.new_context(**SCREENS[screen]) as context:  # as on another day, with nothing in the browser
        log_in(page := context.new_page(), site.url, "customer1", then="/shop/")
        chat = open_bubble(page)
        model.script(lambda body: "Size M." if "Wears size M" in json.dumps(body) else "No idea.")
        write(chat, "Which size do I wear?")
        expect_answer(chat, "Size M.")
        button(chat, "Show conversations").click()
        button(chat, "Memory").click()
        expect(chat.get_by_label("Remembered fact")).to_have_value("Wears size M")
        assert_accessible(page.frames[1])
        button(chat, "Forget everything").click()
        button(chat, "Delete").click()
        expect(chat.get_by_text("Nothing is remembered.")).to_be_visible()
    assert errors == []


def test_a_closed_bubble_shows_that_staff_have_written_also_on_the_next_page(browser, shop):
    def staff_do(action):
        return shop.site.shell(f"""
            from django.contrib.auth.models import User
            from agents.features.handover import staff
            from agents.features.handover.models import Handover
            from agents.services.access import Actor
            actor, handover = Actor(User.objects.get(username="manager")), Handover.objects.get()
            {action}
        """)

    seen = "print(handover.conversation.seen_at > handover.conversation.updated_at)"
    with browser.new_context() as context, browser.new_context() as office:
        page, desk = context.new_page(), office.new_page()
        page.goto(f"{shop.site.url}/shop/")
        chat, dot = open_bubble(page), page.get_by_title("New message")
        button(chat, "Talk to a person").click()
        expect(chat.get_by_text("Waiting for a person.")).to_be_visible()
        button(chat, "Close the chat").click()
        page.get_by_role("link", name="Hoodie, grey").click()
        expect(chat.get_by_text("Waiting for a person.")).to_be_attached()
        expect(dot).to_be_hidden()
        staff_do("staff.reply(actor, handover, 'Here I am.')")
        expect(dot).to_be_visible()
        assert staff_do(seen) == "False"  # so it can still be mailed
        expect(open_bubble(page).get_by_text("Here I am.").first).to_be_visible()
        expect(dot).to_be_hidden()
        assert staff_do(seen) == "True"

        log_in(desk, shop.site.url, "manager", then="/admin/steward/handover/")
        desk.locator(".sl-card h2 a").click()
        expect(button(desk, "Send reply")).to_be_visible()
        staff_do("handover.conversation.delete()")
        expect(desk.get_by_text("This conversation has been deleted")).to_be_visible()
        expect(button(desk, "Send reply")).to_have_count(0)


def test_a_double_click_forgets_one_fact_and_enter_saves_another(page, shop):
    shop.site.shell("""
        from django.contrib.auth.models import User
        for text in "ABC":
            User.objects.get(username="customer1").steward_memories.create(text=text)
    """)
    log_in(page, shop.site.url, "customer1")
    button(page, "Memory").click()
    facts = page.get_by_label("Remembered fact")
    button(page, "Forget").nth(1).hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(facts).to_have_count(2)
        button(page, "Forget").first.hover()
    facts.first.fill("Changed")
    facts.first.press("Enter")
    expect(page.get_by_role("dialog").get_by_text("Saved.")).to_be_visible()
    kept = shop.site.shell(
        "from agents.features.memory.models import *; print(*Memory.objects.values_list('text', flat=True))"
    )
    assert sorted(kept.split()) in (["A", "Changed"], ["C", "Changed"])


def test_another_site_shows_the_bubble_only_if_it_is_listed(browser, shop):
    class Blog(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(
                f'<script src="{shop.site.url}/chat/embed/shop_assistant.js"></script><h1>Blog</h1>'.encode()
            )

    with ThreadingHTTPServer(("127.0.0.1", 0), Blog) as blog, browser.new_context(locale="fr") as context:
        threading.Thread(target=blog.serve_forever, daemon=True).start()
        page, port = context.new_page(), blog.server_port
        shop.site.shell(f"""
            from agents.models import Agent
            Agent.objects.update(bubble_origins=["http://localhost:{port}"], bubble_position="left")
        """)
        page.goto(f"http://localhost:{port}/")
        chat, launcher = (
            open_bubble(page, "Discuter avec Shop assistant"),
            button(page, "Discuter avec Shop assistant"),
        )
        expect(launcher).to_have_css("background-color", "rgb(122, 62, 29)")
        assert launcher.bounding_box()["x"] == 20
        shop.model.script("Bonjour !")
        chat.get_by_role("textbox", name="Message", exact=True).fill("Salut")
        button(chat, "Envoyer").click()
        expect(chat.locator(".answer")).to_contain_text("Bonjour !", timeout=60_000)
        page.reload()
        expect(chat.locator(".answer")).to_contain_text("Bonjour !")
        button(chat, "Fermer la discussion").click()
        expect(launcher).to_have_attribute("aria-expanded", "false")

        page.goto(f"http://127.0.0.1:{port}/")
        with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
            open_bubble(page, "Discuter avec Shop assistant")
        blog.shutdown()
