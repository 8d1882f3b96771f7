"""One person uploads files of 4 MB as fast as they can, four at a time, and sends none."""

from collections import Counter

from benchmarks.abuse import Check, Stage

QUOTA_MB = 500
FILE = b"2026-01-05,Jakarta,invoice,1250000,paid\n" * 100_000


def abuse(stage: Stage) -> list[Check]:
    def upload() -> str:
        reply = stage.site.api.post("/api/v1/uploads/", files={"file": ("invoices.csv", FILE)})
        return "stored" if reply.status_code == 201 else reply.json()["error"]["code"]

    results = Counter(each for many in stage.at_once(4, lambda _: stage.repeat(upload, 25)) for each in many)
    print(dict(results))
    folder = stage.site.home / "uploads"
    files = {
        str(path.relative_to(folder)): path.stat().st_size for path in folder.rglob("*") if path.is_file()
    }
    rows = {name for (name,) in stage.site.sql("SELECT file FROM steward_attachment")}
    refused = results["upload_quota_exceeded"]
    return [
        ("Uploads refused for the quota", refused, ">=", 1),
        ("Uploads neither stored nor refused for it", results.total() - results["stored"] - refused, "<=", 0),
        ("On the disk, MB", sum(files.values()) / 2**20, "<=", QUOTA_MB),
        ("Files without a row", len(files.keys() - rows), "<=", 0),
    ]
