from tests.support.agent_kit import _shared_server, add_tool, server

__all__ = ["_shared_server", "add_tool", "server"]
