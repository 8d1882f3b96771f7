"""Every name that leaves the process. The GenAI conventions (1.41) still change, so they stand only here."""

SCOPE = "steward"

# Operations
INVOKE_AGENT = "invoke_agent"
CHAT = "chat"
EMBEDDINGS = "embeddings"
EXECUTE_TOOL = "execute_tool"
APPROVAL = "approval"  # Steward's own, like the other kinds of step

# Attributes
OPERATION = "gen_ai.operation.name"
AGENT = "gen_ai.agent.name"
AGENT_VERSION = "gen_ai.agent.version"
CONVERSATION = "gen_ai.conversation.id"
PROVIDER = "gen_ai.provider.name"
REQUEST_MODEL = "gen_ai.request.model"
RESPONSE_MODEL = "gen_ai.response.model"
FINISH_REASONS = "gen_ai.response.finish_reasons"
INPUT_TOKENS = "gen_ai.usage.input_tokens"
OUTPUT_TOKENS = "gen_ai.usage.output_tokens"
CACHED_TOKENS = "gen_ai.usage.cache_read.input_tokens"
TOKEN_TYPE = "gen_ai.token.type"
TOOL = "gen_ai.tool.name"
CALL_ID = "gen_ai.tool.call.id"
ERROR = "error.type"
RUN = "steward.run.id"
VIA = "steward.via"
KEY = "steward.step.key"
STATUS = "steward.status"
COST = "steward.cost"

# Attributes that hold text
INPUT_MESSAGES = "gen_ai.input.messages"
OUTPUT_MESSAGES = "gen_ai.output.messages"
ARGUMENTS = "gen_ai.tool.call.arguments"
RESULT = "gen_ai.tool.call.result"

# Metrics
QUEUE_DEPTH = "steward.queue.depth"
QUEUE_AGE = "steward.queue.age"
RUNS = "steward.runs"
FAILURES = "steward.failures"
DURATION = "gen_ai.client.operation.duration"
TOKENS = "gen_ai.client.token.usage"

# By kind of provider. The others go by the name of their kind.
PROVIDERS = {
    "anthropic_messages": "anthropic",
    "azure": "azure.ai.openai",
    "azure_entra": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "bedrock_iam": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "vertex": "gcp.vertex_ai",
}
