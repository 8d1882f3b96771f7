"""The health check, for load balancers and monitors."""

from django.db import Error
from django.http import HttpRequest, HttpResponse

from agents.api.base import self_contained
from agents.api.replies import json_reply
from agents.services.runs.control import worker_is_alive


@self_contained
def healthz(request: HttpRequest) -> HttpResponse:
    """Without a worker it is still 200: restarting this process would not help, and runs only queue."""
    try:
        worker = worker_is_alive()
    except Error:
        return json_reply({"status": "unavailable", "database": False, "worker": None}, 503)
    return json_reply({"status": "ok", "database": True, "worker": worker})
