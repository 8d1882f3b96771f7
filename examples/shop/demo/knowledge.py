"""The shop's policies and its FAQ, as an administrator would upload and type them."""

from pathlib import Path

from django.utils.text import slugify

from agents.features.knowledge import adding
from agents.features.knowledge.models import KnowledgeBase
from agents.principals import SITE
from agents.services.access import Actor

FAQ = {
    "How should I wash my clothes?": "Wash them inside out at 30 °C, and dry them on a line.",
    "Which payment methods do you accept?": "You can pay by card, PayPal or bank transfer.",
    "Do your sizes run small?": "They are a regular fit. If you are between two sizes, take the larger one.",
}


def add_knowledge() -> None:
    about = {"description": "Returns, refunds, delivery, payment, sizes and care", "audience": "visitors"}
    base, is_new = KnowledgeBase.objects.get_or_create(name="policies", defaults=about)
    if is_new:
        for file in sorted((Path(__file__).parent / "policies").iterdir()):
            adding.add_file(Actor(SITE), base, file.name, file.read_bytes())
        for question, answer in FAQ.items():
            adding.add_text(Actor(SITE), base, slugify(question), answer, title=question)
