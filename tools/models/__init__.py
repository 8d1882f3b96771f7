from tools.models import model_sources, policies, remote_sources

__all__ = ["model_sources", "policies", "remote_sources"]
