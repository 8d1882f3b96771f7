"""Files whose meaning is easily lost. Each case returns a name, the content, and what the model must get."""

from tests.agents.documents.cases import others, pdfs, sheets, word

CASES = {
    name.removeprefix("case_"): build
    for module in (word, sheets, pdfs, others)
    for name, build in vars(module).items()
    if name.startswith("case_")
}
