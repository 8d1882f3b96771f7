"""The examples in docs/recipes.md, run as they are printed."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.support.isolation import clean_environment
from tests.support.model_server import call
from tests.support.site import ROOT

RECIPES = (ROOT / "docs/recipes.md").read_text()
[CLIENT] = re.findall(r"```python\n(.*?)```", RECIPES, re.DOTALL)


@pytest.fixture
def execute(site, tmp_path):
    def execute(*command, typed=""):
        env = clean_environment(STEWARD_URL=site.url, STEWARD_KEY=site.secret, no_proxy="127.0.0.1")
        done = subprocess.run(command, env=env, cwd=tmp_path, input=typed, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return execute


@pytest.mark.slow
def test_each_curl_recipe_gets_an_answer(execute, model_server, missing_service):
    if not shutil.which("curl"):
        missing_service("curl is not installed")
    model_server.script("First.", "Second.", "Third.")
    scripts = re.findall(r"```sh\n(.*?)```", RECIPES, re.DOTALL)
    plain, with_file, streamed = (execute("sh", "-ec", script) for script in scripts)
    assert '"answer": "First."' in plain
    assert '"answer": "Second."' in with_file
    assert "tea,6" in str(model_server.requests[1]["messages"])
    assert 'event: text\ndata: {"text": "Third."}' in streamed


@pytest.mark.slow
def test_the_python_recipe_asks_for_confirmation_and_streams(execute, site, model_server):
    tools = {"allowed_tools": ["calculate", "unlock_door"]}
    site.client(site.secret).patch(f"{site.api}/agents/assistant/", json=tools).raise_for_status()
    model_server.script(call("unlock_door", door="front", pin="1"), "It is 42.")
    output = execute(sys.executable, "-c", CLIENT, typed="y\n")
    assert output.startswith("Allow unlock_door")
    assert output.endswith("It is 42.\nsucceeded\n")
    assert "front is open" in model_server.requests[1]["messages"][-1]["content"]
