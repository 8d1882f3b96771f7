import gzip

import pytest

from agents.features.knowledge.models import WebSource
from tests.agents.features.knowledge.kit import hits, index, later, states, titles


def page(title, text):
    return f"<html><title>{title}</title><nav>Basket</nav><main><p>{text}</p></main><footer>Imprint</footer>"


def sitemap(urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc> {url} </loc></{entry}>" for url in urls)
    return (
        f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'
    )


@pytest.fixture
def pages(web_server, allow_loopback):
    """What each path answers: a body, or a status."""
    served = {
        "/returns": page("Returns", "Send it back."),
        "/delivery": page("Delivery", "Parcels go daily."),
    }

    def answer(handler):
        found = served.get(handler.path, 404)
        status, body = (found, "") if isinstance(found, int) else (200, found)
        handler.send(body, status, {"Content-Type": "text/html; charset=utf-8"})

    web_server.behave = answer
    return served


def test_a_page_is_read_without_its_menus_and_refreshed_on_schedule(base, owner, web_server, pages):
    WebSource.objects.create(base=base, url=f"{web_server.url}/returns")
    index()
    [hit] = hits(owner, base, "send basket imprint")
    assert (hit.title, hit.text, hit.url, hit.untrusted) == (
        "Returns",
        "Send it back.",
        f"{web_server.url}/returns",
        True,
    )

    pages["/returns"] = page("Returns", "Keep it.")
    index()
    assert titles(owner, base, "keep") == []
    later()
    assert (titles(owner, base, "keep"), titles(owner, base, "send")) == (["Returns"], [])


@pytest.mark.parametrize(("status", "found"), [(404, []), (503, ["Returns"])])
def test_a_page_that_is_gone_is_not_found_but_one_that_is_down_is(
    base, owner, web_server, pages, status, found
):
    WebSource.objects.create(base=base, url=f"{web_server.url}/returns")
    index()
    pages["/returns"] = status
    later()

    assert titles(owner, base, "send") == found
    assert f"HTTP {status}" in base.documents.get().error + WebSource.objects.get().error


def test_a_sitemap_brings_the_pages_of_its_own_site_and_takes_them_away(base, owner, web_server, pages):
    urls = [f"{web_server.url}/{path}" for path in ("returns", "delivery", "missing")]
    pages["/all.xml"] = sitemap([f"{web_server.url}/part.xml.gz"], "sitemapindex", "sitemap")
    pages["/part.xml.gz"] = gzip.compress(sitemap([*urls, "https://elsewhere.example/"]).encode())
    WebSource.objects.create(base=base, url=f"{web_server.url}/all.xml")
    index()
    assert states(base) == dict(zip(urls, ["ready", "ready", "failed"], strict=True))

    pages["/part.xml.gz"] = sitemap(urls[1:2])
    later()
    assert titles(owner, base, "send parcels") == ["Delivery"]


def test_a_page_that_keeps_failing_ends_as_failed(base, web_server, pages):
    pages["/all.xml"], pages["/returns"] = sitemap([f"{web_server.url}/returns"]), 500
    WebSource.objects.create(base=base, url=f"{web_server.url}/all.xml")
    index()
    seen = [base.documents.get().status]
    for _ in range(4):
        later()
        seen.append(base.documents.get().status)
    assert seen == ["queued"] * 4 + ["failed"]


def test_a_private_address_is_not_fetched(base, web_server):
    WebSource.objects.create(base=base, url=web_server.url)
    index()
    assert "HTTP_ALLOWED_HOSTS" in WebSource.objects.get().error
    assert web_server.received == []


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_page_of_two_sources_stays_when_one_lets_it_go(base, owner, web_server, pages, is_deleted):
    pages["/all.xml"] = sitemap([f"{web_server.url}/returns"])
    first = WebSource.objects.create(base=base, url=f"{web_server.url}/all.xml")
    index()
    WebSource.objects.create(base=base, url=f"{web_server.url}/returns")
    index()

    pages["/all.xml"] = sitemap([])
    first.delete() if is_deleted else first.save()
    index()
    assert titles(owner, base, "send") == ["Returns"]
