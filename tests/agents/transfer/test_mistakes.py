import pytest

from agents.transfer.document import BadFile
from agents.transfer.exporting import export_configuration
from agents.transfer.importing import import_configuration

pytestmark = pytest.mark.django_db

PROVIDER = "providers: [{name: p, kind: demo}]\n"
PRESET = PROVIDER + "presets:\n- {key: a, provider: p, %s}"
HTTP = "http_tools:\n- {name: t, description: d, method: GET, audience: staff, url: 'https://example.com/%s}"
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))

MISTAKES = [
    ("", "The file is empty."),
    ("- a", "line 1: Expected keys with values"),
    ("version: 2\nnovelty: 1", "line 1: version: The file has version 2"),
    ("agent: []", "line 1: agent: Unknown key. Did you mean agents?"),
    ("agents: {name: a}", "line 1: agents: Expected a list"),
    ("agents: [a]", "line 1: agents[0]: Expected keys with values"),
    (
        "agents:\n- name: a\n  promt: x\n  tonne: x",
        "line 4: agents[0].tonne: Unknown key. Did you mean tone?",
    ),
    ("agents:\n- name: a\n  name: b", "line 3: agents[0].name: This key is given twice, first on line 2"),
    ("agents:\n- name: a\n- name: a", "line 3: agents[1].name: a is given twice, first on line 2"),
    ("agents:\n- label: A", "line 2: agents[0].name: This key is missing"),
    ("agents:\n- name: Big Name", "line 2: agents[0].name: Use lower-case"),
    ("agents:\n- name: a\n- name: b\n  preset: x", "line 4: agents[1].preset: There is no preset 'x'"),
    ("agents:\n- name: a\n  allowed_tools:\n  - calculat", "line 4: agents[0].allowed_tools[0]: There is no"),
    ("agents:\n- {name: a, allowed_tools: calculate}", "line 2: agents[0].allowed_tools: Expected a list"),
    ("agents:\n- {name: a, delegates: [b]}", "line 2: agents[0].delegates[0]: There is no agent 'b'"),
    ("agents:\n- {name: a, groups: [G]}", "line 2: agents[0].groups[0]: There is no group 'G'"),
    ("agents:\n- {name: a, audience: user}", "line 2: agents[0].audience: Choose one of: staff, users"),
    ("agents:\n- {name: a, max_turns: 010}", "line 2: agents[0].max_turns: Expected a whole number"),
    ("agents:\n- {name: a, max_turns: 500}", "line 2: agents[0].max_turns: Ensure this value"),
    ("agents:\n- {name: a, active: maybe}", "line 2: agents[0].active: Expected true or false"),
    ("agents:\n- {name: a, active: }", "line 2: agents[0].active: Give a value"),
    ("agents:\n- {name: a, label: no}", "line 2: agents[0].label: Expected text, but this reads as true or"),
    ("agents:\n- {name: a, output_schema: {enum: [no]}}", "line 2: agents[0].output_schema.enum[0]: This"),
    (PRESET % "model: 1.10", "line 3: presets[0].model: Expected text, but this reads as a number"),
    (PRESET % "model: 2024-13-45", "line 3: presets[0].model: Expected text, but this reads as a date"),
    (PRESET % "model: m, fallback: a", "line 3: presets[0].fallback: A preset cannot be its own"),
    (PRESET % "model: m, input_price: 1", "line 3: presets[0].output_price: Give both"),
    (
        PRESET % "model: m, active: true}\n- {key: b, provider: p, model: m, active: yes",
        "line 4: presets[1].active: Only one can be active",
    ),
    (HTTP % "{id}'", "line 2: http_tools[0]: Add a parameter in the path for: id"),
    (HTTP % "',\n  parameters: [{name: id, place: path}]", "line 3: http_tools[0].parameters[0]: Write {id}"),
    ("budgets:\n- {scope: site}", "line 2: budgets[0]: Give a limit"),
    ("budgets:\n- {scope: site, cost: '5,00'}", "line 2: budgets[0].cost: Expected a number"),
    ("budgets:\n- {scope: agent, agent: x, cost: 5}", "line 2: budgets[0].agent: There is no agent 'x'"),
    ("agents:\n\t- name: a", "line 2: This is not valid YAML: indent with spaces"),
    ("version:\xa01\nagents: []", "line 1: Replace the no-break space"),
    ("```yaml\nversion: 1\n```", "line 1: This is not valid YAML: remove Markdown's"),
    ("version: 1\n---\nversion: 1", "line 2: This is not valid YAML: the file must hold one document"),
    ('{\n\t"version": 1\n\t"agents": []}', "line 3: This is not valid JSON"),
    ('{\n\t"version": 1,\n\t"version": 1}', "line 3: version: This key is given twice"),
    ("master_prompt: !!python/name:os.getcwd", "line 1: master_prompt: YAML tags are not supported"),
    ("agents: &a [*a]", "contains itself"),
    (BOMB, "too large once its aliases are expanded"),
    ("a: " + "[" * 1000, "nested more than"),
]


def refusal(text):
    before = export_configuration()
    with pytest.raises(BadFile) as caught:
        import_configuration(text.encode())
    assert export_configuration() == before
    return caught.value.message


@pytest.mark.parametrize(("text", "expected"), MISTAKES, ids=[expected for _, expected in MISTAKES])
def test_a_mistake_is_placed_and_nothing_is_saved(text, expected):
    assert expected in refusal(text)


@pytest.mark.parametrize(
    "entry",
    [
        "api_key: 'sk-hidden",
        "api_key: *sk-hidden",
        "api_key: !sk-hidden!x y",
        "api_key: [sk-hidden]",
        "api_key:sk-hidden",
        "apikey: sk-hidden",
        "api_key_env: sk-hidden",
        "api_key: sk-hidden, kind: unknown",
    ],
)
def test_no_message_repeats_a_key(entry):
    assert "hidden" not in refusal(f"providers: [{{name: p, {entry}}}]")
