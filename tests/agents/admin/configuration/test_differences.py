from hypothesis import given, settings
from hypothesis import strategies as st

from agents.admin.configuration.differences import differences
from agents.models import Agent


def parts(key, old, new):
    (setting,) = differences(Agent, {key: old, "label": "Same"}, {key: new, "label": "Same"})
    return [tuple(part) for part in setting.parts]


def test_a_text_differs_by_word_and_long_unchanged_stretches_fold():
    lines = "".join(f"Rule {number}.\n" for number in range(20))
    found = parts("system_prompt", f"{lines}Be very kind to all.", f"{lines}Be very stern to all.")
    assert [part for part in found if part[0] != "same"] == [
        ("skipped", "14 unchanged lines"),
        ("removed", " kind"),
        ("added", " stern"),
    ]


def test_lists_differ_by_item_and_choices_by_their_labels():
    assert parts("allowed_tools", ["a", "b"], ["b", "c"]) == [("removed", "a\n"), ("added", "c\n")]
    assert parts("starters", ["a", "b"], ["b", "a"]) == [("removed", "a\nb\n"), ("added", "b\na\n")]
    assert parts("audience", "staff", "users") == [
        ("removed", "Staff"),
        ("added", "Everyone who is signed in"),
    ]


@settings(derandomize=True, max_examples=100)
@given(*[st.lists(st.text("ab <.", max_size=8), max_size=6).map("\n".join)] * 2)
def test_both_texts_can_be_read_off_a_difference(old, new):
    found = parts("system_prompt", old, new + "!")
    assert "".join(text for kind, text in found if kind != "added") == old
    assert "".join(text for kind, text in found if kind != "removed") == new + "!"
