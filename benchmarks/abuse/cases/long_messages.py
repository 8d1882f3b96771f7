"""One person sends message after message of ten times the allowed length."""

from benchmarks.abuse import Check, Stage


def abuse(stage: Stage) -> list[Check]:
    body = {"agent": "assistant", "message": "word " * 400_000}

    def send() -> tuple[bool, float]:
        reply = stage.site.api.post("/api/v1/runs/", json=body)
        return "message_too_long" in reply.text, reply.elapsed.total_seconds()

    refused, seconds = zip(*stage.repeat(send), strict=True)
    return [
        ("Messages that were not refused for their length", refused.count(False), "<=", 0),
        ("The slowest refusal, s", max(seconds), "<=", 2),
    ]
