import datetime
import uuid
from decimal import Decimal

import pytest
from django.db import connection
from django.utils.translation import gettext_lazy

from tools.plumbing import jsontext
from tools.plumbing.fields import JSONTextField


def test_python_values_become_json_with_exact_decimals():
    value = [Decimal("1.10"), datetime.date(2030, 1, 2), uuid.UUID(int=0), gettext_lazy("é"), float("nan")]
    assert jsontext.dumps(value) == f'[1.10, "2030-01-02", "{uuid.UUID(int=0)}", "é", null]'


def test_an_unknown_type_is_refused():
    with pytest.raises(TypeError, match="bytes"):
        jsontext.dumps({"a": b""})


def test_text_from_outside_is_cleaned():
    assert jsontext.parse(r'{"a\u0000": "\ud83d\udedf \ud83d"}') == {"a": "🛟 \ufffd"}


def test_a_fraction_is_a_decimal_only_where_a_float_would_lose_digits():
    assert jsontext.loads("[0.1, 0.10000000000000000001]") == [0.1, Decimal("0.10000000000000000001")]


def test_depth_is_bounded_exactly():
    assert jsontext.parse("[" * 64 + "]" * 64)
    with pytest.raises(ValueError, match="64 levels"):
        jsontext.parse("[" * 65 + "]" * 65)


@pytest.mark.parametrize("value", [{"z": 1, "a": Decimal("0.10000000000000000001")}, "text", [], 0, None])
def test_the_field_gives_back_what_it_stored_in_the_same_order(value):
    field = JSONTextField()
    assert repr(field.from_db_value(field.get_db_prep_save(value, connection))) == repr(value)
