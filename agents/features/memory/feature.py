from agents.feature import Feature
from agents.features.memory import tools

feature = Feature(api="agents.features.memory.api", tools=tools.tools_of, context=tools.recall)
