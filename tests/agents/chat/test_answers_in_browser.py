"""Answers as Chromium lays them out, and files that are refused or removed."""

import json

import pytest
from playwright.sync_api import expect

from tests.agents.chat.driving import answer, button, expect_answer, send, take_errors
from tests.agents.chat.test_answers import SPARSE_TABLE
from tests.support.browser import assert_accessible, log_in
from tests.support.model_server import say
from tests.support.site import Site

pytestmark = pytest.mark.needs_chromium

PHONE = {"width": 375, "height": 740}
TEXT = """Total = 2*19.99 + 3*49.50, so between $180 and $190.

**注意：**退款需要三天。

iPhone 15 متوفر الآن في https://shop.example/help/، ثم اختر اللون.

That is all."""
MATHS = r"""The roots of \(ax^2 + bx + c\) cost $5 and $6:
\[
x
=
\frac{-b \pm \sqrt{b^2 - 4ac}}{2a}
+ 0
\]
$$
\begin{aligned} \text{Total} &= 1{,}200 \times 15\% \\ &= \boxed{180} \cdot \cancel{1} \end{aligned}
$$
$$\sum_{i=1}^{n} \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} + 1000 + 2000 + 3000 + 4000 + 5000 + 6000$$
In a line, \(1000 + 2000 + 3000 + 4000 + 5000 + 6000 + 7000 + 8000 + 9000\) too. That is all."""
TABLE = """| Plan | Price | Delivery | Returns | Support |
|---|--:|---|---|---|
| Basic plan | Rp 1 250 000 | Within five days of your order | Free<br>30 days | By mail, on weekdays only |

That is all."""
SCROLLS = "node => node.scrollWidth > node.clientWidth"


@pytest.fixture(scope="module")
def site(chat_model):
    with Site(env=chat_model.env | {"STEWARD_SETTINGS": '{"MAX_ATTACHMENTS": 4}'}) as site:
        yield site


@pytest.fixture
def chat(page, site):
    page.set_viewport_size(PHONE)
    log_in(page, site.url)
    return page


def ask(chat, model, text):
    model.script(say(text))
    send(chat, "Tell me")
    expect_answer(chat, "That is all.")
    assert not chat.locator("[data-ref=scroller]").evaluate(SCROLLS)
    return answer(chat).locator(".prose")


def attach(chat, files):
    with chat.expect_file_chooser() as chooser:
        button(chat, "Attach files").click()
    chooser.value.set_files(
        [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
    )


def test_sums_and_other_scripts_are_shown_as_they_were_meant(chat, model):
    prose = ask(chat, model, TEXT)
    expect(prose.locator("p").first).to_have_text("Total = 2*19.99 + 3*49.50, so between $180 and $190.")
    expect(prose.locator("strong")).to_have_text("注意：")
    expect(prose.get_by_role("link")).to_have_attribute("href", "https://shop.example/help/")
    expect(prose.locator("p", has_text="iPhone")).to_have_css("direction", "rtl")
    expect(prose.locator("p").first).to_have_css("direction", "ltr")


def test_formulas_are_typeset_and_long_ones_scroll(chat, model):
    prose = ask(chat, model, MATHS)
    expect(prose.locator("math")).to_have_count(5)
    expect(prose.locator("h1, h2, li, code")).to_have_count(0)
    expect(prose).to_contain_text("cost $5 and $6")
    above, below = (part.bounding_box() for part in prose.locator("mfrac > *").all())
    assert above["y"] + above["height"] <= below["y"]
    assert [each.evaluate(SCROLLS) for each in prose.locator(".formula").all()] == [False] * 3 + [True] * 2
    assert_accessible(chat)


def test_a_wide_table_scrolls_on_a_phone_and_fits_on_a_desk(chat, model):
    prose = ask(chat, model, TABLE)
    assert prose.locator("td").nth(3).inner_text() == "Free\n30 days"
    assert prose.locator("tbody tr").bounding_box()["height"] < 100
    assert prose.locator(".table").evaluate(SCROLLS)
    chat.set_viewport_size({"width": 1280, "height": 800})
    assert not prose.locator(".table").evaluate(SCROLLS)


def test_costly_text_is_plain_while_it_streams_and_when_it_is_opened_again(chat, model):
    prose = ask(chat, model, SPARSE_TABLE * 4 + "That is all.")
    expect(prose.locator("td")).to_have_count(0)
    chat.reload()
    expect(prose.locator(".plain")).to_have_js_property("textContent", SPARSE_TABLE * 4 + "That is all.")


def test_each_refused_file_is_named(chat, console_errors):
    attach(
        chat,
        {"broken.pdf": b"no PDF", "good.txt": b"Fine", "empty.txt": b"", "b.docx": b"no", "fifth.txt": b"5"},
    )
    for name in ("broken.pdf", "empty.txt", "b.docx", "fifth.txt"):
        expect(chat.get_by_role("alert")).to_contain_text(name)
    assert len(chat.get_by_role("alert").inner_text().strip().splitlines()) == 4
    expect(chat.locator(".composer .files bdi")).to_have_text(["good.txt"])
    take_errors(console_errors, "400")


def test_editing_can_remove_a_file_and_cancelling_brings_it_back(chat, model):
    attach(chat, {"kept.txt": b"Wanted words", "wrong.txt": b"Mistaken words"})
    expect(chat.locator(".composer .files a[href]")).to_have_count(2)
    ask(chat, model, "That is all.")
    for ending in ("Cancel", "Resend"):
        button(chat, "Edit message").click()
        expect(chat.locator(".panel .files bdi")).to_have_text(["kept.txt", "wrong.txt"])
        button(chat, "Remove wrong.txt").click()
        if ending == "Resend":
            model.script("Only one now.")
        button(chat.locator(".turn > .panel"), ending).click()
    expect_answer(chat, "Only one now.")
    expect(chat.locator(".question .files bdi")).to_have_text(["kept.txt"])
    sent = json.dumps(model.requests[-1])
    assert ("Wanted words" in sent, "Mistaken words" in sent) == (True, False)
