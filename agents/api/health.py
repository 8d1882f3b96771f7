"""The health check, for load balancers and monitors."""

from django.http import HttpRequest, HttpResponse

from agents.api.base import self_contained
from agents.api.replies import json_reply
from agents.services.site.health import health


@self_contained
def healthz(request: HttpRequest) -> HttpResponse:
    """Without a worker it is still 200: restarting this process would not help, and runs only queue."""
    worker, disk = health()
    well = worker is not None and disk
    state = {"status": "ok" if well else "unavailable", "database": worker is not None, "worker": worker}
    return json_reply(state if disk else state | {"disk": False}, 200 if well else 503)
