from agents.features.knowledge.admin import bases, sources

__all__ = ["bases", "sources"]
