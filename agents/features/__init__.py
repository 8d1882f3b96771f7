"""Each folder is one feature, whole. The core knows them only from this list."""

NAMES = [
    "agents.features.knowledge",
    "agents.features.memory",
    "agents.features.handover",
    "agents.features.workflows",
    "agents.features.evals",
    "agents.features.webhooks",
    "agents.features.records",
    "agents.features.triggers",
    "agents.features.batches",
    "agents.features.mail",
    "agents.features.channels",
    "agents.features.telemetry",
]
