import atexit
import shutil
import tempfile
from collections.abc import Callable

from job import History, Prepare

import agents
from benchmarks.reference import become_a_site

DISTRIBUTION = ""


def contender(url: str) -> Prepare:
    atexit.register(shutil.rmtree, home := tempfile.mkdtemp())
    user = become_a_site(home, url)
    from agents.models import Conversation, Message

    def prepare(question: str, history: History) -> Callable[[], str]:
        conversation = Conversation.objects.create(user=user, agent="assistant") if history else None
        Message.objects.bulk_create(
            Message(conversation=conversation, role=role, content=text, position=n, offset=50 * n, tokens=50)
            for n, (role, text) in enumerate(history)
        )
        return lambda: agents.run("assistant", question, user=user, conversation=conversation).answer

    return prepare
