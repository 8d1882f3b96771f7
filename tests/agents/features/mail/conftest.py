from tests.support.agent_kit import add_tool  # noqa: F401
