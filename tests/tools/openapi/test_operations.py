import pytest

from tests.support.openapi_calls import Judge, exercise
from tests.tools.openapi.conftest import DEPOT
from tools import registry
from tools.models import HttpSource, ToolGroup
from tools.openapi.operations import describe
from tools.schema import parameters_of
from tools.testing import call_tool

SECRETS = ["--secret-env", "key=KEY", "--secret-env", "login=LOGIN"]


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def api(operation, method="post", **schemas):
    return {
        "openapi": "3.1.0",
        "servers": [{"url": "https://depot.test"}],
        "paths": {"/a": {method: {"operationId": "a", **operation}}, "/b": {"get": {"operationId": "b"}}},
        "components": {"schemas": schemas},
    }


def body(schema, kind="application/json"):
    return {"requestBody": {"required": True, "content": {kind: {"schema": schema}}}}


def test_operations_become_flat_tools_in_a_group(run):
    printed = run(DEPOT)
    assert "3 added, 0 changed, 0 unchanged, 0 skipped.\nSome tools need the secret key." in printed
    assert ToolGroup.objects.get(name="depot").tools == [
        "depot__listOrders",
        "depot__saveOrder",
        "depot__post_notes",
    ]
    tool, box = registry.all_tools()["depot__saveOrder"], {"$ref": "#/$defs/Box"}
    assert tool.row.url == "https://eu.depot.test/v1/orders/{id}"
    assert parameters_of(tool) == {
        "type": "object",
        "properties": {
            "id": {"type": "integer", "exclusiveMinimum": 0},
            "body_id": {"type": "string"},
            "box": box,
            "note": {"type": ["string", "null"]},
        },
        "$defs": {
            "Box": {
                "type": "object",
                "properties": {"label": {"type": "string"}, "inside": {"type": "array", "items": box}},
            }
        },
        "required": ["id", "box"],
        "additionalProperties": False,
    }


def test_calls_arrive_as_the_document_says(run, web_server, allow_loopback):
    run(DEPOT, "--base-url", web_server.url, *SECRETS)
    call_tool("depot__listOrders", {"country": "NO", "ids": [1, 2]})
    call_tool("depot__saveOrder", {"id": 7, "body_id": "x", "box": {"inside": [{}]}})
    call_tool("depot__post_notes", {"text": "a&b", "tags": ["c", "d"]})
    listed, saved, noted = web_server.received
    assert listed.target == "/orders?country=NO&ids=1,2&key=k-123"
    assert (saved.target, saved.json()) == ("/orders/7?key=k-123", {"id": "x", "box": {"inside": [{}]}})
    assert (noted.body, noted.headers["Authorization"]) == (b"text=a%26b&tags=c&tags=d", "Basic YW5uOnB3")


@pytest.mark.slow
def test_generated_calls_pass_an_independent_validator(run, depot, web_server, allow_loopback):
    del depot["components"]["schemas"]["Record"]["required"]  # in an allOf, the validator demands it
    run(depot, "--base-url", web_server.url, *SECRETS)
    judge = Judge(depot, web_server.url)
    for tool in HttpSource.load_tools():
        made = exercise(tool, web_server, 10)
        assert {judge.check(tool.row.imported["route"], *each) for each in made} == {"openapi-core"}
    made[0][1].target = "/orders/0?key=a"
    with pytest.raises(Exception, match="path parameter"):
        judge.check(tool.row.imported["route"], *made[0])


def test_version_2_is_read_too(run, web_server, allow_loopback):
    listed = {"type": "array", "items": {"type": "string"}}
    parameters = [
        {"name": "a", "in": "query", **listed},
        {"name": "b", "in": "formData", "collectionFormat": "pipes", "required": True, **listed},
        {"name": "photo", "in": "formData", "type": "file"},
    ]
    whole = [{"name": "all", "in": "body", "required": True, "schema": listed}]
    paths = {"/a": {"post": {"parameters": parameters}, "put": {"parameters": whole}}}
    web_server.answer({"swagger": "2.0", "basePath": "/v2", "paths": paths})
    assert "Added depot__post_a: without the file photo" in run(f"{web_server.url}/docs/api.json")
    call_tool("depot__post_a", {"a": ["1", "2"], "b": ["3", "4"]})
    call_tool("depot__put_a", {"body": ["5"]})
    assert [(each.target, each.body) for each in web_server.received[1:]] == [
        ("/v2/a?a=1,2", b"b=3%7C4"),
        ("/v2/a", b'["5"]'),
    ]


@pytest.mark.parametrize(
    ("operation", "reason"),
    [
        (body(ref("Missing")), "which the document does not have"),
        (body({"type": "string", "format": "binary"}, "image/png"), "a body of type image/png"),
        (body({"properties": {"a": {"type": "text"}}}), "a: This schema cannot be used"),
        ({"parameters": [{"name": "c", "in": "cookie", "required": True}]}, "It needs the cookie c"),
        ({"parameters": [{"name": "c", "in": "Query"}]}, "Write path, query"),
        ({"parameters": [{"$ref": "#/paths/~1a/post/parameters/0"}]}, "lead in a circle"),
        ({"parameters": "none"}, "not written as OpenAPI requires"),
        ({"security": [{"unknown": []}]}, "signs in by unknown"),
        ({"servers": [{"url": "/v1"}]}, "Give a base URL"),
        ({"servers": [{"url": "http://localhost"}]}, "not on the public internet"),
    ],
)
def test_an_operation_that_cannot_work_does_not_stop_the_rest(run, operation, reason):
    skipped, added, _total = run(api(operation)).splitlines()
    assert (skipped.startswith("Skipped a: "), reason in skipped, added) == (True, True, "Added depot__b")


def test_a_reference_to_elsewhere_is_never_fetched(run, web_server, allow_loopback):
    assert "outside the document" in run(api(body({"$ref": f"{web_server.url}/order.json"})))
    assert web_server.received == []


def test_a_credential_is_never_an_argument():
    names = {"api_key": "query", "Authorization": "header", "X-Auth-Token": "header", "PageToken": "query"}
    operation = {"parameters": [{"name": name, "in": place} for name, place in names.items()]}
    draft = describe(api(operation | body({"properties": {"access_token": {}, "password": {}}}))).drafts[0]
    assert [(each["name"], each.get("filled_by"), each.get("sensitive")) for each in draft.parameters] == [
        *[("api_key", "secret", None), ("Authorization", "second_secret", None)],
        *[("PageToken", None, False), ("password", None, True)],
    ]
    assert draft.left_out == ["X-Auth-Token", "access_token"]


def test_children_that_extend_their_parent_are_told_apart(run, web_server, allow_loopback):
    pet = {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {"propertyName": "kind"}}
    cat, dog = (
        {"allOf": [ref("Pet"), {"properties": {key: {"type": "integer"}}}]} for key in ("lives", "bones")
    )
    operation = body({"properties": {"any": ref("Pet"), "cat": ref("Cat")}})
    run(api(operation, Pet=pet, Cat=cat, Dog=dog), "--base-url", web_server.url)
    assert call_tool("depot__a", {"any": {"kind": "Dog"}, "cat": {"lives": 9}})["status"] == "success"
    assert call_tool("depot__a", {"any": {"kind": "Dog", "bones": "x"}})["status"] == "error"


@pytest.mark.parametrize("is_circular", [False, True])
def test_schemas_that_double_at_every_step_stay_small(is_circular):
    steps = {f"S{n}": {"properties": {"a": ref(f"S{n + 1}"), "b": ref(f"S{n + 1}")}} for n in range(40)}
    draft = describe(api(body(ref("S0")), **steps, S40=ref("S0") if is_circular else {})).drafts[0]
    assert (draft.problem, len(draft.parameters[0]["schema"]["$defs"])) == ("", 40 if is_circular else 38)


@pytest.mark.parametrize("name", [None, "", True])
def test_a_parameter_without_a_name_is_not_given_one(run, depot, name):
    depot["paths"]["/orders"]["get"]["parameters"][1]["name"] = name
    assert "Skipped listOrders: A parameter has no name." in run(depot)
