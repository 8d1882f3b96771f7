"""The part of a recording with visitors, knowledge, hand-over, channels, triggers and sign-ins."""

from tests.releases.site import WEBHOOK_SECRET, ask, post, read
from tests.support.services import wait_until

POLICY = "You can return goods within 30 days."


def serve_the_public(site, clients):
    (site.directory / "returns.md").write_text(POLICY)
    site.manage("steward", "knowledge", "add", "policies", "returns.md")
    ask(clients["ana"], "front_desk", "I take size 41")
    ask(clients["ana"], "storekeeper", "Is it in stock?")
    return visit(site, clients["admin"]) | {"message": write_on_whatsapp(site), "order": post_an_order(site)}


def visit(site, staff):
    """A visitor gets a cited answer, and is left with a person who has answered once."""
    token = post(site.client(), "/api/v1/visitors/", json={"agent": "front_desk"})["token"]
    visitor = site.client(token)
    search = {"url": "/api/v1/knowledge/policies/search/", "json": {"query": "return"}}
    wait_until(lambda: POLICY in staff.post(**search).text, what="the index")
    conversation = ask(visitor, "front_desk", "Can I return it?")["conversation"]
    post(visitor, f"/api/v1/conversations/{conversation}/handover/")
    [handover] = read(staff, "/api/v1/handovers/")["results"]
    path = f"/api/v1/handovers/{handover['id']}/"
    post(staff, f"{path}claim/")
    post(staff, f"{path}reply/", json={"message": "Send it back."})
    post(staff, f"{path}notes/", json={"message": "A regular."})
    return {"token": token, "conversation": conversation, "handover": path}


def write_on_whatsapp(site):
    body, headers = site.whatsapp.write("Good morning")
    request = {"url": "/channels/wa/", "content": body.decode(), "headers": headers}
    site.client().post(**request).raise_for_status()
    wait_until(site.whatsapp.texts, what="the answer on WhatsApp")
    return request


def post_an_order(site):
    headers = {"Authorization": f"Bearer {WEBHOOK_SECRET}", "Idempotency-Key": "A-3"}
    request = {"url": "/triggers/orders/", "json": {"order": "A-3"}, "headers": headers}
    firing = post(site.client(), request["url"], json=request["json"], headers=headers)["firing"]
    wait_until(lambda: any("Sort this order." in str(sent) for sent in site.model.requests), what="its run")
    return {"request": request, "firing": firing}
