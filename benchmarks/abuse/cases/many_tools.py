"""A site has 1,000 tools, and an administrator goes between the catalogue and an agent's form."""

import statistics
import time

from benchmarks.abuse import Check, Stage

ADD_TOOLS = """
import random
from agents.models import Agent
from tools.models.http_sources import HttpParameter, HttpSource

chance = random.Random(1)
words = (
    "order invoice customer parcel refund ticket list search create update the of by with status date "
    "account payment address number supplier warehouse discount subscription message report when for"
).split()
tools = HttpSource.objects.bulk_create(
    HttpSource(name=f"tool{number}", description=" ".join(chance.choices(words, k=25)), method="GET",
               url="http://127.0.0.1:1/", audience="staff")
    for number in range(1000)
)
HttpParameter.objects.bulk_create(HttpParameter(source=tool, name=name) for tool in tools for name in "abc")
Agent.objects.create(pk=1000, name="clerk", allowed_tools=[tool.name for tool in tools[:30]])
"""
PAGES = {
    "The catalogue": "/admin/steward_tools/toolpolicy/",
    "A tool's page": "/admin/steward_tools/toolpolicy/tool1/",
    "An agent's form": "/admin/steward/agent/1000/change/",
}
READING_SECONDS = 1


def prepare(stage: Stage) -> None:
    stage.site.shell(ADD_TOOLS)


def abuse(stage: Stage) -> list[Check]:
    browser = stage.browser("admin")

    def view(path: str) -> float:
        reply = browser.get(path).raise_for_status()
        time.sleep(READING_SECONDS)
        return reply.elapsed.total_seconds()

    rounds = stage.repeat(lambda: [view(path) for path in PAGES.values()], 15)
    return [
        (f"{name}, median s", statistics.median(times), "<=", 0.6)
        for name, times in zip(PAGES, zip(*rounds, strict=True), strict=True)
    ]
