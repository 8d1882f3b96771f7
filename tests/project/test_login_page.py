import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, log_in
from tests.support.site import Site


@pytest.fixture(scope="module")
def site():
    with Site() as site:
        yield site


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.needs_chromium
def test_a_mistyped_password_can_be_corrected(page, site, scheme):
    page.emulate_media(color_scheme=scheme)
    log_in(page, site.url, password="wrong", then="/admin/")
    expect(page.get_by_role("alert")).to_contain_text("do not match")
    assert_accessible(page)

    expect(page.get_by_label("Password")).to_be_focused()
    page.keyboard.type(site.env["DJANGO_SUPERUSER_PASSWORD"] + "\n")
    page.wait_for_url(f"{site.url}/admin/")
