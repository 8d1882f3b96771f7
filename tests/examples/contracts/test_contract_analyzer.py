import io
import json

import docx
from django.core.files.base import ContentFile

import agents
from agents.definitions import registry
from agents.testing import ScriptedModel
from examples.contracts.ai_agents import ContractAnalyzer

ANALYSIS = {
    "risky_clauses": [{"clause": "7. Liability", "risk": "It has no cap.", "severity": "high"}],
    "negotiation_points": ["Cap liability at the fees."],
    "recommendation": "negotiate",
    "reason": "One clause is dangerous.",
}


def test_a_word_contract_gives_clauses_points_and_a_recommendation(staff, monkeypatch):
    monkeypatch.setitem(registry._agents, "contract_analyzer", ContractAnalyzer)
    contract, file = docx.Document(), io.BytesIO()
    contract.add_paragraph("7. Liability. The supplier is liable without limit.")
    contract.save(file)
    with ScriptedModel(json.dumps(ANALYSIS)) as model:
        run = agents.run(
            "contract_analyzer", user=staff, attachments=[ContentFile(file.getvalue(), "Deal.DOCX")]
        )
    assert "liable without limit" in model.requests[0].messages[-1]["content"]
    assert run.data == ANALYSIS
    assert run.answer.startswith("**Recommendation: negotiate.**")
