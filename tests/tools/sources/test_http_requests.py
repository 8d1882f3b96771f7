"""Schemas, styles, headers, secrets and forms in a request, and files and links in its reply."""

import email
import io
from urllib.parse import parse_qsl, unquote

import docx
import pytest
from django.core.exceptions import ValidationError
from PIL import Image

from tests.tools.sources.test_http import SECRET, call
from tools import secrets
from tools.contract import ToolContext, ToolError
from tools.plumbing import jsontext
from tools.testing import call_tool

pytestmark = pytest.mark.usefixtures("db", "allow_loopback")

FORM = "Content-Type: application/x-www-form-urlencoded"
LIST, OBJECT = [1, "b"], {"a": 1, "c": "d"}


def tree(leaf):
    node = {"type": "object", "properties": {"leaf": {"type": leaf}, "more": {"$ref": "#/$defs/Node"}}}
    return {"$ref": "#/$defs/Node", "$defs": {"Node": node}}


def test_a_schema_keeps_wrong_values_from_the_api(make, web_server):
    line = {"type": "object", "properties": {"qty": {"type": "integer"}}, "required": ["sku"]}
    make(
        "/",
        {"name": "zone", "schema": {"enum": ["A", "B"]}},
        {"name": "items", "place": "body", "schema": {"type": "array", "items": line}},
        {"name": "note", "place": "body", "schema": {"type": ["string", "null"]}, "required": False},
        method="POST",
    )
    message = call_tool("api", {"zone": "Z", "items": [{"qty": 1}]})["message"]
    assert message == "Invalid arguments. zone: is not one of ['A', 'B']; items[0].sku: is required."
    call_tool("api", {"zone": "A", "items": [{"sku": "x", "qty": 2}], "note": None})
    [request] = web_server.received
    assert (request.target, request.json()) == ("/?zone=A", {"items": [{"sku": "x", "qty": 2}], "note": None})


def test_each_schema_keeps_its_own_definitions(make):
    nested = {"type": "array", "items": {"$ref": "#"}}
    schemas = {"a": tree("string"), "b": tree("integer"), "c[]": nested}
    make("/", *({"name": name, "style": "json", "schema": each} for name, each in schemas.items()))
    good = {"a": {"more": {"leaf": "x"}}, "b": {"more": {"leaf": 1}}, "c[]": [[[]]]}
    assert call_tool("api", good)["status"] == "success"
    assert "b.more.leaf: must be of type integer" in call_tool("api", good | {"b": good["a"]})["message"]
    assert "must be of type array" in call_tool("api", good | {"c[]": [[1]]})["message"]


@pytest.mark.parametrize(
    ("place", "style", "of_list", "of_object"),
    [
        ("query", "", "p=1&p=b", "a=1&c=d"),
        ("query", "comma", "p=1,b", "p=a,1,c,d"),
        ("query", "space", "p=1 b", "p=a 1 c d"),
        ("query", "pipe", "p=1|b", "p=a|1|c|d"),
        ("query", "deep", "p[0]=1&p[1]=b", "p[a]=1&p[c]=d"),
        ("query", "json", 'p=[1, "b"]', 'p={"a": 1, "c": "d"}'),
        ("path", "", "1,b", "a,1,c,d"),
        ("path", "exploded", "1,b", "a=1,c=d"),
        ("path", "label", ".1,b", ".a,1,c,d"),
        ("path", "label_exploded", ".1.b", ".a=1.c=d"),
        ("path", "matrix", ";p=1,b", ";p=a,1,c,d"),
        ("path", "matrix_exploded", ";p=1;p=b", ";a=1;c=d"),
        ("header", "", "1,b", "a,1,c,d"),
        ("header", "exploded", "1,b", "a=1,c=d"),
    ],
)
def test_styles(make, web_server, place, style, of_list, of_object):
    tool = make("/{p}" if place == "path" else "/", {"name": "p", "place": place, "style": style})
    call(tool, p=LIST)
    call(tool, p=OBJECT)
    sent = [each.headers["p"] or unquote(each.target).lstrip("/?") for each in web_server.received]
    assert sent == [of_list, of_object]


def test_names_are_the_apis_own(make, web_server):
    names = [{"name": name} for name in ("$filter", "page[size]", "ids[]")]
    tool = make("/{id}", *names, {"name": "id", "place": "path"}, {"name": "other", "sent_as": "id"})
    call(tool, **{"$filter": "a eq 1", "page[size]": 5, "ids[]": ["x", "y"], "id": 1, "other": 2})
    assert unquote(web_server.received[0].target) == "/1?$filter=a eq 1&page[size]=5&ids[]=x&ids[]=y&id=2"


@pytest.mark.parametrize(
    ("parameter", "value", "message"),
    [
        ({}, {"Tenant": 2}, "cannot set 'Tenant'"),
        ({}, {"user.id": 2}, "cannot set 'user.id'"),
        ({}, {"user_id[]": 2}, "cannot contain"),
        ({"style": "deep"}, {"owner": {"not": 2}}, r"cannot set 'p\[owner\]\[not\]'"),
        ({"style": "comma"}, ["a,b"], "cannot contain ','"),
        ({"place": "header"}, "a\r\nX-Admin: 1", "one line of ASCII"),
    ],
)
def test_a_value_cannot_reach_beyond_its_parameter(make, web_server, owner, parameter, value, message):
    bound = [{"name": name, "filled_by": "user_id"} for name in ("user_id", "p[owner]")]
    with pytest.raises(ToolError, match=message):
        call(make("/?tenant=1", {"name": "p", **parameter}, *bound), owner, p=value)
    assert web_server.received == []


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ({"name": "Authorization", "place": "header"}, "is a credential"),
        ({"name": "Host", "place": "header"}, "cannot be the name"),
        ({"name": "x-fixed", "place": "header"}, "given twice"),
        ({"name": "p", "style": "matrix"}, "cannot be written that way"),
        ({"name": "p", "schema": {"type": "text"}}, "cannot be used"),
        ({"name": "p", "schema": {"$ref": "https://other.test/a"}}, "leads to nothing"),
        ({"name": "p", "schema": ["A"]}, "Write a JSON object"),
    ],
)
def test_a_parameter_that_cannot_work_is_refused(make, parameter, message):
    with pytest.raises(ValidationError, match=message):
        make("/", parameter, headers="X-Fixed: 1")


def test_a_secret_in_the_query_is_sent_and_never_shown(make, web_server):
    spare = {"name": "spare", "filled_by": "second_secret", "required": False}
    tool = make("/", {"name": "key", "filled_by": "secret"}, spare)
    assert tool.row.lacks_secret
    with pytest.raises(ToolError, match="no secret yet"):
        call(tool)
    tool.row.secret = secrets.encrypt(SECRET)
    web_server.behave = lambda it: it.send({"at": it.path}, headers={"Link": f"<{it.path}&n=2>; rel=next"})
    assert tool.execute({"key": "mine"}, ToolContext(None)) == {
        "status": "success",
        "next_page": f"{web_server.url}/?key=[secret]&n=2",
        "result": {"at": "/?key=[secret]"},
    }
    assert parse_qsl(web_server.received[0].target[2:]) == [("key", SECRET)]
    assert not any("secret" in name for name in web_server.received[0].headers)
    assert tool.get_definition()["function"]["parameters"]["properties"] == {}


def test_a_form_is_sent_as_a_form(make, web_server):
    fields = [{"name": name, "place": "body"} for name in ("To", "tags", "meta")]
    tool = make("/", *fields, {"name": "card", "place": "body", "style": "deep"}, method="POST", headers=FORM)
    call(tool, To="+1 é&x=", tags=LIST, meta={"a": 1}, card={"cvc": 7})
    assert parse_qsl(web_server.received[0].body.decode()) == [
        *[("To", "+1 é&x="), ("tags", "1"), ("tags", "b")],
        *[("meta", '{"a": 1}'), ("card[cvc]", "7")],
    ]


def test_a_template_can_be_a_multipart_form(make, web_server):
    options = {"method": "POST", "headers": "Content-Type: multipart/form-data"}
    call(make("/", {"name": "a", "place": "body"}, body={"kind": "x", "text": "{a}"}, **options), a="1\r\n--")
    [sent] = web_server.received
    form = email.message_from_bytes(f"Content-Type: {sent.headers['Content-Type']}\n\n".encode() + sent.body)
    parts = {
        each.get_param("name", header="content-disposition"): each.get_payload()
        for each in form.get_payload()
    }
    assert parts == {"kind": "x", "text": "1\r\n--"}


def test_one_parameter_can_be_the_whole_body(make, web_server):
    tool = make("/", {"name": "all", "place": "body", "required": False}, method="POST", body="{all}")
    call(tool, all=LIST)
    call(tool)
    assert [each.body for each in web_server.received] == [b'[1, "b"]', b""]


def test_links_are_passed_on(make, web_server):
    links = '</p/1>; rel="prev"; title="<next>", </p;v=2?ids=1,2>; rel="Next last"'
    web_server.answer("", status=201, headers={"Location": "7", "Link": links})
    assert make("/orders/", method="POST").execute({}, ToolContext(None)) == {
        "status": "success",
        "location": f"{web_server.url}/orders/7",
        "next_page": f"{web_server.url}/p;v=2?ids=1,2",
        "result": "",
    }


@pytest.mark.slow
def test_a_file_is_read_like_an_attachment(make, web_server):
    tool = make(headers="X-Key: {secret}", secret=secrets.encrypt("*a_b*"))
    document, saved, picture = docx.Document(), io.BytesIO(), io.BytesIO()
    document.add_heading("Invoice")
    document.add_paragraph("Key *a_b*")
    document.save(saved)
    web_server.answer(saved.getvalue())
    assert call(tool) == "# Invoice\n\nKey [secret]"
    page = "<h1>Привет</h1><script>x()</script>".encode("koi8-r")
    web_server.answer(page, headers={"Content-Type": "text/html; charset=koi8-r"})
    assert call(tool) == "# Привет"
    Image.new("RGB", (4, 4)).save(picture, "PNG")
    web_server.answer(picture.getvalue())
    with pytest.raises(ToolError, match="is an image"):
        call(tool)
    web_server.answer(b"%PDF-1.7 and no more")
    assert "status 200. The reply could not be read" in call(make(name="act", method="POST"))


def test_a_tool_without_the_newer_settings_keeps_its_edition(make):
    tool = make("/", {"name": "q"})
    assert tool.edition == jsontext.digest(["GET", tool.row.url, "", None, [["q", "query", "model"]]])
    tool.parameters[0].sent_as = "other"
    assert tool.edition != jsontext.digest(["GET", tool.row.url, "", None, [["q", "query", "model"]]])
