"""What a model wrote is what the page says."""

import re
import threading
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.chat import markdown
from agents.chat.markdown import code, maths
from agents.chat.stream import Prose
from tests.agents.chat.test_markdown import elements, streamed

SPARSE_TABLE = "|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "x\n" * 249 + "\n"


def shown(text):
    return unescape(re.sub(r"<[^>]*>", "", markdown.render(text))).strip()


def tags(text):
    return [tag for tag, _ in elements(markdown.render(text))]


numbers = st.builds(
    str.format,
    st.sampled_from(["{}", "{}", "-{}", "${}", "€{}", "{}%", "{}.99", ".{}", "{},000", "{}x", "~{}"]),
    st.integers(0, 999),
)
operators = st.builds(
    str.format,
    st.sampled_from(["{}", "{}", " {} "]),
    st.sampled_from(["*", "*", "*", "**", "+", "-", "/", "^", "=", "<", ">", "×"]),
)
sums = st.recursive(
    numbers | st.sampled_from(["x", "price"]),
    lambda inner: st.builds(
        str.format, st.sampled_from(["{}{}{}"] * 3 + ["({}{}{})", "[{}{}{}]"]), inner, operators, inner
    ),
    max_leaves=8,
).filter(lambda line: not re.search(r"\*\*[-(\[]*[a-z]", line))  # which is how bold words begin


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    sums,
    operators,
    sums,
    st.sampled_from(["{}", "Total = {}", "- {}", "### {}", "**Sum:** {}", "|a|\n|-|\n|{}|"]),
)
def test_a_line_of_arithmetic_keeps_every_digit_and_operator(left, operator, right, place):
    line = f"{left}{operator}({right})" if re.match(r"[-(\[]*\d", right) else f"{left} + {right}"
    assert line in shown(place.format(line))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    sums.filter(lambda line: "~" not in line and "^" not in line),
    st.sampled_from([r"\({}\)", "\\[\n{}\n\\]", "$$\n{}\n$$"]),
)
def test_a_formula_keeps_every_digit_and_operator(line, marks):
    assert "math" in tags(marks.format(line))
    assert shown(marks.format(line)).translate(str.maketrans("∗−", "*-")) == line.replace(" ", "")


@pytest.mark.parametrize(
    "text",
    [
        "Total = 2*19.99 + 3*49.50",
        "½*4 + ¼*8 + 2*¾ + 3*⅓",
        "2 *3 + 4* 5",
        "3个*5元 + 2个*4元",
        "[1+2](3+4)",
        "100\n- 20\n+ 5\n----\n85",
        "2 + 2\n=\n4",
        "Total = 100\n+ 20 for delivery",
        "From $5 to $10, or $x_1$.",
        "Luigi's ($$) and/or Mario's ($$), $$5 or $$10, $$$ and $$$",
        "Write <br> for a new line.",
    ],
)
def test_text_is_shown_as_it_was_written(text):
    assert shown(text) == text
    assert set(tags(text)) <= {"p", "br"}


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**2*3** is *6*", "<strong>2*3</strong> is <em>6</em>"),
        (
            "Pay **$5**, **20%** or **(3)**.",
            "<strong>$5</strong>, <strong>20%</strong> or <strong>(3)</strong>.",
        ),
        ("2 + 2 = **4**", "<strong>4</strong>"),
        ("**注意：**退款", "<strong>注意：</strong>退款"),
        ("**注意：**30天", "<strong>注意：</strong>30天"),
        ("价格**100**元，**5%**的税", "价格<strong>100</strong>元，<strong>5%</strong>的税"),
        ("これは**「重要」**です", "これは<strong>「重要」</strong>です"),
        ("**환불(refund)**은", "<strong>환불(refund)</strong>은"),
        ("~~旧价：~~新价", "<s>旧价：</s>新价"),
        ("Sizes:\n- 10\n- 20", "<li>10</li>\n<li>20</li>"),
        ("1. 10\n2. 20", "<li>10</li>\n<li>20</li>"),
        ("Cheap: $$\n- Dear: $$", "<li>Dear: $$</li>"),
        (r"As in \[1\] and \[optional\]", "As in [1] and [optional]"),
        (r"`\(x\)` or `$$y$$`", r"<code>\(x\)</code> or <code>$$y$$</code>"),
        ("|a|\n|-|\n|1<br>2<BR />3 `<br>`|", "1<br>\n2<br>\n3 <code>&lt;br&gt;</code>"),
        ("|a|b|\n|-|-|\n|1|2|3|", "<td>2|3</td>"),
    ],
)
def test_markup_means_what_its_writer_meant(text, html):
    assert html in markdown.render(text)


@pytest.mark.parametrize("marks", [("\\[", "\\]"), ("$$", "$$")])
@pytest.mark.parametrize(
    ("before", "indent"), [("", ""), ("So:\n", ""), ("So: ", ""), ("1. So:\n", "   "), ("> So:\n", "> ")]
)
def test_the_lines_of_a_formula_make_no_heading_or_list(marks, before, indent):
    text = before + "\n".join(indent + line for line in [marks[0], "a", "=", "b", "+ c", "- d", marks[1]])
    assert '<math display="block">' in markdown.render(text)
    assert shown(text).endswith("a=b+c−d")
    parts = streamed(text + "\n\nDone.", 1)
    whole = "".join(part.get("html") or part.get("append", "") for part in parts) + parts[-1]["tail"]
    assert whole == markdown.render(text + "\n\nDone.")
    assert not any("<h" in part["tail"] for part in parts if before != "So: ")


def test_a_formula_keeps_its_spaces_and_lines():
    assert shown(r"\(\text{5\% off}\)") == "5%\xa0off"
    assert tags(r"\[ 1 \\ 2 \]").count("mtr") == 2
    assert shown(r"\[\begin{align} a &= b \end{align}\]") == "a=b"
    assert shown(r"\[ a \tag{7} \]") == "a(7)"


@pytest.mark.parametrize(
    "source",
    [
        r"\unknown{a_1}*2*3",
        r"\frac{1}{",
        r"\def\a#1{\a{#1#1}}\a x",
        r"\href{javascript:alert(1)}{x}",
        "{" * 1900 + "}" * 1900,
        "1+" * 2500,
    ],
    ids=lambda source: source[:12],
)
def test_a_formula_that_cannot_be_typeset_is_shown_as_its_source(source):
    assert (shown(rf"\({source}\)"), tags(rf"\({source}\)")) == (rf"\({source}\)", ["p", "span", "code"])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(
        st.sampled_from(
            [
                *'{}<>"& ',
                r"\text{",
                r"\color{red}",
                r"\label{",
                "</math>",
                "<img src=x>",
                ' style="a"',
                r"\hspace{9em}",
                r"\operatorname{",
            ]
        ),
        max_size=8,
    )
)
def test_no_formula_becomes_an_element_that_runs_or_loads(pieces):
    for tag, attributes in elements(markdown.render(rf"\(x{''.join(pieces)}\)")):
        assert tag in maths.TAGS | {"p", "span", "code"}
        assert not attributes.keys() & {"style", "href", "src", "id"}


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("https://shop.example/help، ثم", "https://shop.example/help"),
        ("见https://shop.example/help。然后", "https://shop.example/help"),
        ("（https://shop.example/a?b=1）和", "https://shop.example/a?b=1"),
        ("“https://shop.example/a”।", "https://shop.example/a"),
        ("访问https://shop.example获取", "https://shop.example"),
        ("https://wiki.example/2008年_北京–上海，", "https://wiki.example/2008年_北京–上海"),
        ("https://wiki.example/مصر؟", "https://wiki.example/مصر"),
    ],
)
def test_a_bare_link_ends_where_the_sentence_goes_on(text, address):
    assert [found["href"] for tag, found in elements(markdown.render(text)) if tag == "a"] == [address]
    assert shown(text) == text


@pytest.mark.parametrize(
    ("text", "direction"),
    [
        ("iPhone 15 Pro Max متوفر الآن", "rtl"),
        ("- `npm install left pad` هو الأمر", "rtl"),
        ("PayPal לא זמין", "rtl"),
        ("مرحبا is how you say hello", "ltr"),
        ("Hello", "auto"),
    ],
)
def test_a_block_runs_the_way_of_most_of_its_words(text, direction):
    assert elements(markdown.render(text))[0][1]["dir"] == direction


@pytest.mark.parametrize(
    "text",
    [SPARSE_TABLE, "![" * 10_000, "> " * 40 + "<b>deep", f"[a]: /{'x' * 8000}\n\n" + "[a] " * 500],
    ids=["sparse table", "images", "nesting", "references"],
)
def test_text_that_costs_too_much_is_shown_whole_and_plain(text):
    assert (tags(text), shown(text)) == (["p"], text.strip())


def test_a_long_dense_table_is_not_too_much():
    assert tags("|a|b|c|d|\n|-|-|-|-|\n" + "|1|2||4|\n" * 1000).count("td") == 4000


def test_the_clock_ends_what_steps_do_not(settings):
    settings.STEWARD = {"MAX_RENDER_SECONDS": 0}
    assert tags("*late* " * 100) == ["p"]


def test_a_long_rendering_rests_so_that_other_requests_go_on(monkeypatch):
    rests = []
    monkeypatch.setattr("tools.plumbing.time_limit.LONG_SECONDS", 0)
    monkeypatch.setattr("tools.plumbing.time_limit.Limit._rest", lambda limit: rests.append(limit))
    assert tags("*slow* " * 100).count("em") == 100
    assert rests


@pytest.mark.parametrize("unit", ["![", "|1|2|\n", "word "])
def test_a_model_that_pauses_after_every_piece_costs_no_square(unit):
    prose, text = Prose("text", 0), unit * (6000 // len(unit))
    parts = [
        part for at in range(0, len(text), 5) for part in (*prose.add(text[at : at + 5]), *prose.pause())
    ]
    assert sum(len(part["tail"]) for part in parts) < 120 * len(text)
    assert [*parts, *prose.flush()][-1]["tail"].count(unit.strip()) == text.count(unit)


def test_a_pause_shows_what_was_held_back():
    prose = Prose("text", 0)
    list(prose.add("word " * 1000))
    assert list(prose.add("end")) == []
    assert "end" in next(prose.pause())["tail"]


@pytest.mark.timeout(20)
def test_code_that_would_take_too_long_to_colour_is_shown_without():
    source = "a" + " " * 20_000 + "<"
    assert f"<code>{source[:-1]}&lt;\n</code>" in markdown.render(f"```c\n{source}\n```")
    assert "tok-k" in markdown.render("```python\nif next_one: pass\n```")


def test_colours_return_after_their_process_has_died_and_reach_the_right_thread():
    markdown.render("```python\nstart\n```")
    code._colourist._process.kill()
    code._colourist._process.wait()
    found = {}

    def colour(number):
        found[number] = markdown.render(f"```python\n{number}\n```")

    threads = [threading.Thread(target=colour, args=[number]) for number in range(1000, 1008)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert all(f"{number}" in found[number] for number in range(1000, 1008))
    assert any("tok-mi" in html for html in found.values())
