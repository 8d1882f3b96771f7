import pytest
from playwright.sync_api import expect

from tests.agents.chat.driving import SUM, expect_the_sum, script_the_sum, send
from tests.support.browser import log_in
from tests.support.site import Site


@pytest.mark.needs_chromium
@pytest.mark.needs_redis
@pytest.mark.needs_postgres
def test_a_message_waits_for_a_celery_worker_and_the_page_says_so(page, model, redis_server, postgres_server):
    with Site(redis=redis_server, postgres=postgres_server, env=model.env) as site:
        log_in(page, site.url)
        notice = page.get_by_text("No worker is running")
        expect(notice).to_be_visible()
        script_the_sum(model)
        send(page, SUM)
        expect(page.locator(".progress")).to_have_text("Waiting to start…")

        site.start_worker()
        expect(notice).to_be_hidden(timeout=120_000)  # on a busy machine a worker is slow to start
        expect_the_sum(page)
        expect(page.locator("[aria-current]")).to_contain_text(model.TITLE)
        page.close()
