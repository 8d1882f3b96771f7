import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.features.channels import spans
from agents.features.channels.telegram.vendor import Telegram
from agents.features.channels.whatsapp.vendor import WhatsApp
from tests.support.messengers import units


def written(markdown, vendor):
    return list(spans.as_messages(spans.from_markdown(markdown), vendor))


@pytest.mark.parametrize(
    ("markdown", "on_whatsapp", "on_telegram"),
    [
        (
            "# Title\n**Bold**, *slanted* and ~~gone~~",
            "*Title*\n\n*Bold*, _slanted_ and ~gone~",
            "<b>Title</b>\n\n<b>Bold</b>, <i>slanted</i> and <s>gone</s>",
        ),
        (
            "<b>a</b> & 2*3*4, snake_case_name",
            "<b>a</b> & 2*3*4, snake_case_name",
            "&lt;b&gt;a&lt;/b&gt; &amp; 2*3*4, snake_case_name",
        ),
        (r"Type \*stars\* or ~this~", "Type `*stars*` or `~this~`", "Type *stars* or ~this~"),
        ("`a<b`\n\n```\nx = 1\n```", "`a<b`\n\n```x = 1```", "<code>a&lt;b</code>\n\n<pre>x = 1</pre>"),
        (
            "[Track](https://a.example/?x=1&y=2)",
            "Track (https://a.example/?x=1&y=2)",
            '<a href="https://a.example/?x=1&amp;y=2">Track</a>',
        ),
        (
            "https://a.example/a_b_c",
            "https://a.example/a_b_c",
            '<a href="https://a.example/a_b_c">https://a.example/a_b_c</a>',
        ),
        ("[Me](tg://user?id=1)", "Me (tg://user?id=1)", "Me (tg://user?id=1)"),
        ("3. a\n   - b\n4. c", "3. a\n   • b\n4. c", "3. a\n   • b\n4. c"),
        (
            "| Size | Left |\n|--|--|\n| M | 3 |\n| L | 0 |",
            "*Size: M*\nLeft: 3\n\n*Size: L*\nLeft: 0",
            "<b>Size: M</b>\nLeft: 3\n\n<b>Size: L</b>\nLeft: 0",
        ),
    ],
)
def test_markdown_becomes_the_channels_own_and_text_stays_text(markdown, on_whatsapp, on_telegram):
    assert (written(markdown, WhatsApp()), written(markdown, Telegram())) == ([on_whatsapp], [on_telegram])


def test_a_long_answer_is_cut_between_paragraphs_and_a_style_goes_on_across_a_cut():
    paragraph = "A sentence that is fine. " * 100
    assert written(f"{paragraph}\n\n{paragraph}", Telegram()) == [paragraph.strip()] * 2

    first, second = written(f"**{(paragraph * 2).strip()}**", WhatsApp())
    assert (first[0], first[-6:], second[:3], second[-1]) == ("*", "fine.*", "*A ", "*")


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from([*"*_~`<>&|#[]()\n- ", "word", "😀", "\n\n", "```", "https://a.example/x"]),
        max_size=120,
    )
)
def test_every_part_fits_is_well_formed_and_no_word_is_lost(pieces):
    markdown = "".join(pieces)
    whole = "".join(span.text for span in spans.from_markdown(markdown))
    small = type("Small", (Telegram,), {"max_chars": 90})()

    parts = written(markdown, small)

    read = "".join("".join(ElementTree.fromstring(f"<b>{part}</b>").itertext()) for part in parts)
    assert re.sub(r"\s", "", read) == re.sub(r"\s", "", whole)
    assert all(units(part) <= 90 for part in parts if "href" not in part)
    assert read.count("😀") == markdown.count("😀") or any(
        mark in markdown for mark in ("](", "```", "~~~", "|", "]:", "https")
    )


def test_an_address_in_plain_text_stays_whole_on_whatsapp():
    address = "https://a.example/~ana/_next_/?q=~"
    assert WhatsApp().format([spans.Span(f"See {address} _now_")]) == f"See {address} `_now_`"
