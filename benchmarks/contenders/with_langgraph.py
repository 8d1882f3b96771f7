import atexit
import shutil
import sqlite3
import tempfile
import uuid
from collections.abc import Callable

from job import MODEL, PROMPT, History, Prepare, calculate
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver

DISTRIBUTION = "langgraph"


def contender(url: str) -> Prepare:
    atexit.register(shutil.rmtree, home := tempfile.mkdtemp())
    saver = SqliteSaver(sqlite3.connect(f"{home}/checkpoints", check_same_thread=False))
    model = ChatOpenAI(model=MODEL, base_url=url, api_key="none")
    graph = create_agent(model, [calculate], system_prompt=PROMPT, checkpointer=saver)

    def prepare(question: str, history: History) -> Callable[[], str]:
        config = {"configurable": {"thread_id": uuid.uuid4().hex}}
        if history:
            graph.update_state(config, {"messages": list(map(tuple, history))}, as_node="model")

        def job() -> str:
            pieces = graph.stream({"messages": [("user", question)]}, config, stream_mode="messages")
            return "".join(piece.content for piece, _ in pieces if piece.type == "AIMessageChunk")

        return job

    return prepare
