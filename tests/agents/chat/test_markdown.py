import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.chat import markdown
from agents.chat.stream import Prose

BLOCKS = [
    "A **bold** word.",
    "# Heading",
    "1. one\n2. two",
    "10. ten\n\n    more\n\n11. eleven",
    "- a\n  - b",
    "> quoted\nlazily",
    "| a | b |\n|--:|---|\n| 1 | 2 |",
    "```python\nx = 1\n\ny = 2\n```",
    "Title\n=====",
    "    indented\n\n    code",
    "---",
]
MARKUP = [
    *"<>[]()!\"'`\n |",
    *["<script>", "<img src=x ", "onerror=", "javascript:", "JaVa&#115;cript:", "data:text/html,", "```"],
    *["![a](", "[a](", "http://example.com/", "data:image/png;base64,A", "<svg ", "style=", "\n|-:|\n"],
]


def elements(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


def streamed(text, size):
    prose = Prose("text", 0)
    parts = [part for start in range(0, len(text), size) for part in prose.add(text[start : start + size])]
    return [*parts, *prose.flush()]


def test_tables_are_aligned_by_class_and_code_is_highlighted():
    html = markdown.render("| a | b |\n|--:|:-:|\n| 1 | 2 |\n\n```python\nif a < b: pass\n```")
    assert '<td class="align-right">1</td>' in html
    assert '<span class="tok-k">if</span>' in html
    assert "style" not in html


def test_code_in_an_unknown_language_is_plain():
    assert "<code>&lt;b&gt;\n</code>" in markdown.render('```"><x\n<b>\n```')


@pytest.mark.parametrize(
    ("text", "addresses"),
    [
        ("See https://example.com/a_(b).", ["https://example.com/a_(b)"]),
        ("(https://example.com/a?b=1&c=2)", ["https://example.com/a?b=1&c=2"]),
        ("`https://example.com/`", []),
        ("[your order](/orders/1/)", ["/orders/1/"]),
        ("![chart](https://example.com/c.png)", ["https://example.com/c.png"]),
        ("[![chart](https://example.com/c.png)](https://example.com/)", ["https://example.com/"]),
    ],
)
def test_addresses_and_images_become_links_that_tell_nothing(text, addresses):
    links = [attributes for tag, attributes in elements(markdown.render(text)) if tag in ("a", "img")]
    assert links == [
        {"href": address, "target": "_blank", "rel": "noopener noreferrer nofollow"} for address in addresses
    ]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(MARKUP), max_size=14).map("".join))
def test_no_text_becomes_an_element_that_runs_or_loads(text):
    for tag, attributes in elements(markdown.render(text)):
        assert tag not in ("script", "img", "svg")
        assert attributes.keys() <= {"class", "dir", "href", "rel", "target", "start", "data-language"}
        assert not re.match(r"\s*(javascript|data):", attributes.get("href") or "", re.IGNORECASE)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=6).map("\n\n".join), st.integers(1, 12))
def test_streamed_pieces_add_up_to_the_whole(text, size):
    parts = streamed(text, size)
    shown = "".join(part.get("html") or part.get("append", "") for part in parts) + parts[-1]["tail"]
    assert shown == markdown.render(text)


@pytest.mark.parametrize(("unit", "times"), [("A short paragraph.\n\n", 8), ("one endless line ", 70)])
def test_what_is_sent_grows_with_the_text_and_not_with_its_square(unit, times):
    text = unit * 400
    sent = sum(len(part.get("append", "")) + len(part["tail"]) for part in streamed(text, 10))
    assert sent < times * len(text)
