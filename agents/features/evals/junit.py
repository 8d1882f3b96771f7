"""Test runs as JUnit XML, which CI servers display."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from agents.features.evals.models import EvalResult, EvalRun
from agents.features.evals.report import Scores, problems, tool_troubles

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_TAGS = {"failed": "failure", "error": "error"}


def junit_xml(suites: Sequence[EvalRun]) -> bytes:
    root = ElementTree.Element("testsuites")
    for suite in suites:
        scores = Scores(list(suite.results.all()))
        statuses = [result.status for result in scores.results]
        counts = {
            "tests": len(statuses),
            "failures": statuses.count("failed"),
            "errors": statuses.count("error"),
            "skipped": len(statuses) - len(scores.scored),
            "time": f"{sum(result.seconds or 0 for result in scores.results):.3f}",
        }
        element = ElementTree.SubElement(root, "testsuite", {k: str(v) for k, v in counts.items()})
        element.set("name", str(suite))
        properties = ElementTree.SubElement(element, "properties")
        for name, value in scores.figures().items():
            ElementTree.SubElement(properties, "property", name=name, value=value)
        element.extend(_case(suite, result) for result in scores.results)
    ElementTree.indent(root)
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()


def _case(suite: EvalRun, result: EvalResult) -> ElementTree.Element:
    name = result.expected["name"] + (" (model-judged)" if result.expected["rubric"] else "")
    name += f" #{result.attempt}" if suite.repeat > 1 else ""
    case = ElementTree.Element("testcase", name=name, classname=str(suite), time=f"{result.seconds or 0:.3f}")
    if result.status in _TAGS:
        found = problems(result)
        ElementTree.SubElement(case, _TAGS[result.status], message=found[0]).text = "\n".join(found)
    elif result.status != "passed":
        ElementTree.SubElement(case, "skipped", message="Cancelled")
    if result.answer:
        ElementTree.SubElement(case, "system-out").text = result.answer
    if troubles := tool_troubles(result):
        ElementTree.SubElement(case, "system-err").text = "\n".join(troubles)
    return case
