"""One person sends a document of empty paragraphs, a 20 MB workbook, and ten 400-page PDFs at once."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks.abuse import Check, Stage
from tests.agents.documents import heavy

FILES: dict[str, bytes] = {}


def prepare(stage: Stage) -> None:
    FILES["empty.docx"] = heavy.empty_paragraphs()
    FILES["large.xlsx"] = heavy.large_workbook(190_000)
    FILES["long.pdf"], FILES["short.pdf"] = heavy.long_pdf(400), heavy.long_pdf(2)


def abuse(stage: Stage) -> list[Check]:
    neighbour = stage.site.client(stage.keys(1)[0])

    def upload(name: str, client: Any = stage.site.api) -> Any:
        return client.post("/api/v1/uploads/", files={"file": (name, FILES[name])})

    def short_pdf() -> float:
        time.sleep(0.3)
        return upload("short.pdf", neighbour).raise_for_status().elapsed.total_seconds()

    alone = statistics.median(short_pdf() for _ in range(7))
    document, workbook = upload("empty.docx"), upload("large.xlsx")
    with ThreadPoolExecutor(10) as pool:
        jobs, beside = [pool.submit(upload, "long.pdf") for _ in range(10)], []
        while not all(job.done() for job in jobs):
            beside.append(short_pdf())
    pdfs, during = [job.result() for job in jobs], statistics.median(beside)
    named = ("MB of memory" in document.text) + ("characters" in workbook.text)
    last, size = max(reply.elapsed.total_seconds() for reply in pdfs), len(FILES["large.xlsx"]) / 1e6
    return [
        ("Refusals that name their limit", named, ">=", 2),
        ("Refusing the empty paragraphs, s", document.elapsed.total_seconds(), "<=", 5),
        (f"Refusing the workbook of {size:.0f} MB, s", workbook.elapsed.total_seconds(), "<=", 5),
        (f"Long PDFs that were read (in {last:.0f} s)", sum(reply.is_success for reply in pdfs), ">=", 10),
        (f"Another's short PDF ({during * 1000:.0f} against {alone * 1000:.0f} ms)", during / alone, "<=", 3),
    ]
