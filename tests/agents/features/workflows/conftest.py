from tests.support.agent_kit import add_agent, add_tool, configure, sent  # noqa: F401
