from tests.support.agent_kit import _shared_server, add_agent, add_tool, configure, sent, server  # noqa: F401
