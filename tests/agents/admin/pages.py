"""Reading admin pages as a person would."""

import html

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

RUNS = "/admin/steward/run/"
CALLS = "/admin/steward/step/"
INBOX = "/admin/steward/approval/"


def page_of(run):
    return f"{RUNS}{run.pk}/change/"


def words(response):
    assert response.status_code == 200
    return " ".join(html.unescape(strip_tags(response.text)).split())


def queries_for(client, url):
    client.get(url)
    with CaptureQueriesContext(connection) as captured:
        assert client.get(url).status_code == 200
    return [query["sql"] for query in captured]
