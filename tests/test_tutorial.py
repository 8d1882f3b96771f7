"""docs/tutorial.md, followed from its first file to the approved refund, with the demo provider."""

import io
import re
import shlex

import pytest
from django.core.management import call_command
from django.template import Context, Template

import agents
from agents.services.site.setup import prepare_site
from agents.testing import decide
from examples.shop.models import Refund
from tests.agents.storefront.conftest import visit
from tests.test_docs import ROOT, examples
from tools import registry

PAGE = ROOT / "docs/tutorial.md"


def questions():
    return re.findall(r"[Aa]sk\s\*(.+?)\*", PAGE.read_text())


@pytest.mark.django_db(transaction=True)
def test_the_tutorial_leads_to_an_approved_refund(monkeypatch, tmp_path, django_user_model):
    monkeypatch.setattr(registry, "_tools", registry.code_tools())
    monkeypatch.chdir(ROOT)
    prepare_site()
    call_command("shop_demo", stdout=io.StringIO())
    customer, manager = (django_user_model.objects.get(username=name) for name in ("customer1", "manager"))
    files = iter(examples(PAGE, "yaml"))
    about_a_sum, about_returns = questions()

    def import_the_next_file():
        (tmp_path / "clerk.yaml").write_text(next(files))
        call_command("steward", "import", str(tmp_path / "clerk.yaml"))

    def ask(message):
        return agents.run("clerk", message, user=customer)

    def ask_as_guest(message):
        body = {"agent": "clerk", "message": message, "wait": 30}
        return visit(agent="clerk").call("POST", "runs/", body).json()

    import_the_next_file()
    assert "59.7" in ask(about_a_sum).answer

    import_the_next_file()
    call_command(*shlex.split(re.search(r"(?m)^steward knowledge add .*", PAGE.read_text())[0]))
    assert "30 days" in ask_as_guest(about_returns)["answer"]
    assert "clerk" in Template(*examples(PAGE, "django")).render(Context())

    import_the_next_file()
    names = {}
    exec(*examples(PAGE), names)
    registry.register(names["refund_purchase"])
    import_the_next_file()
    assert next(files, None) is None

    search, refund = re.findall(r"(?m)^\w+ \{.*\}$", PAGE.read_text())
    orders = ask(search).answer
    assert set(re.findall(r"A-\d+", orders)) == {"A-1001", "A-1002"}
    assert "quantity" in orders
    assert "No tool called" in ask_as_guest(refund)["answer"]
    assert "no such order" in ask(refund.replace("A-1001", "A-1003")).answer

    run = ask(refund)
    assert (run.status, Refund.objects.count()) == ("waiting", 0)
    assert "Refunded." in decide(run, manager).answer
    assert Refund.objects.get().order.status == "refunded"
