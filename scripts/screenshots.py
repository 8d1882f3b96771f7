"""Photographs the example shop. The model's words are scripted; the tools and pages are real."""

import shutil
from datetime import date, timedelta
from typing import Any

from playwright.sync_api import Page, sync_playwright

from tests.support.browser import _ARGUMENTS, log_in
from tests.support.model_server import ModelServer, call, calls, say
from tests.support.site import ROOT, Site

PRICES = "from agents.models import Preset; Preset.objects.update(input_price=0.25, output_price=2)"
IMAGES = ROOT / "docs/images"
STOCK = """We sold seven items for **€232.50** in the last 30 days. Size L of the best seller is running out:

| Product | Size | In stock |
|---|---|--:|
| T-shirt, black | L | 3 |
| T-shirt, white | L | 0 |"""

RETURNS = """Yes. You can send this hoodie back within **30 days** of delivery, if it is unworn and has its \
tags. Returns are free: print the label from your order's page [1]."""


def ask(page: Page, model: ModelServer, question: str, *turns: Any) -> None:
    model.script(*turns)
    page.get_by_role("textbox", name="Message", exact=True).fill(question)
    page.keyboard.press("Enter")


def begin(page: Page, model: ModelServer, title: str, question: str, *turns: Any) -> None:
    page.get_by_role("link", name="New chat").click()
    ask(page, model, question, *turns, title)
    page.get_by_role("link", name=title).wait_for()


def photograph(page: Page, model: ModelServer, url: str) -> None:
    log_in(page, url, then="/?agent=shop_analyst")
    begin(page, model, "Open tickets", "Is any ticket open?", call("search_tickets"), "No ticket is open.")
    hoodies = call("check_stock", product="hoodie", size="M")
    begin(page, model, "Hoodies in size M", "Any hoodies in M?", hoodies, "They are sold out.")
    today = date.today()
    lookups = calls(
        call("sales_report", first_day=str(today - timedelta(days=30)), last_day=str(today)),
        call("check_stock", product="T-shirt", size="L"),
        usage=(1240, 62),
        delay=0.15,
    )
    answer = say(STOCK, usage=(1418, 71), delay=0.02)
    begin(page, model, "Sales and stock", "How are sales, and what should we restock?", lookups, answer)
    log = page.get_by_role("link", name="Open in the log").get_attribute("href")
    mail = call("send_email", subject="Restock T-shirts", body="Size L: 3 black and no white ones are left.")
    ask(page, model, "Mail me a reminder", mail)
    page.get_by_role("button", name="Approve").wait_for()
    page.mouse.move(0, 0)
    page.screenshot(path=IMAGES / "chat.png")
    page.goto(f"{url}{log}")
    page.screenshot(path=IMAGES / "run.png")


def photograph_storefront(page: Page, model: ModelServer, url: str) -> None:
    page.set_default_timeout(90_000)
    page.goto(f"{url}/shop/")
    page.get_by_role("link", name="Hoodie, grey").click()
    page.get_by_role("button", name="Chat with Shop assistant").click()
    chat = page.frame_locator("steward-chat iframe")
    chat.get_by_role("textbox", name="Message", exact=True).wait_for()
    page.frames[-1].wait_for_load_state()
    model.script(call("search_knowledge", query="send back a hoodie"), RETURNS, "Returning a hoodie")
    chat.get_by_role("textbox", name="Message", exact=True).fill("Can I send this back if it does not fit?")
    chat.get_by_role("button", name="Send", exact=True).click()
    chat.get_by_role("list", name="Sources").wait_for()
    page.mouse.move(0, 0)
    page.screenshot(path=IMAGES / "storefront.png", animations="disabled")


def main() -> None:
    with ModelServer() as model:
        env = {"OPENAI_BASE_URL": model.url, "OPENAI_MODEL": "gpt-5-mini"}
        with Site(apps=["examples.shop"], env=env) as site, sync_playwright() as playwright:
            site.manage("shop_demo")
            site.manage("shell", "-c", PRICES)
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_ARGUMENTS)
            page = browser.new_page(viewport={"width": 1280, "height": 1000})
            page.set_default_timeout(90_000)
            photograph(page, model, site.url)
            photograph_storefront(browser.new_page(viewport={"width": 1100, "height": 700}), model, site.url)


if __name__ == "__main__":
    main()
