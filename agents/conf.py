"""The `STEWARD` setting."""

from collections.abc import Mapping

from tools.conf import ToolSettings


class Settings(ToolSettings):
    APPROVAL_EXPIRY_DAYS: float = 7
    AUTOMATIC_TITLES: bool = True
    BUDGET_OUTPUT_TOKENS: int | None = None
    CELERY_QUEUE: str | None = None
    COMMANDS: Mapping[str, str] = {}
    EMBEDDED_THREADS: int = 32
    FILE_READERS: int = 4
    HANDOVER_WAIT_MINUTES: float = 5
    KEEP_CONVERSATIONS_DAYS: float | None = None
    KEEP_PAYLOADS_DAYS: float | None = None
    MAIL_CUSTOMERS_AFTER_SECONDS: float | None = 120
    MAX_ACTIVE_SECONDS: float = 600
    MAX_ADDRESS_MESSAGES_PER_HOUR: int = 300
    MAX_ADDRESS_STREAMS: int = 100
    MAX_ADDRESS_VISITORS_PER_HOUR: int = 60
    MAX_ATTACHMENTS: int = 10
    MAX_ATTACHMENT_BYTES: int = 20 * 1024 * 1024
    MAX_CALLS_PER_TURN: int = 32
    MAX_CRASHES: int = 3
    MAX_DELEGATION_DEPTH: int = 3
    MAX_FILE_CHARS: int = 5_000_000
    MAX_FILE_MEMORY_BYTES: int = 750_000_000
    MAX_FILE_SECONDS: float = 30
    MAX_FILE_WAIT_SECONDS: float = 30
    MAX_IMAGE_BYTES: int = 2_000_000
    MAX_IMAGE_SIDE: int = 2000
    MAX_MEMORIES: int = 50
    MAX_MESSAGE_CHARS: int = 200_000
    MAX_QUEUED_MESSAGES: int = 20
    MAX_QUEUED_RUNS: int = 2000
    MAX_RENDER_SECONDS: float = 1
    MAX_REPEATED_CALLS: int = 3
    MAX_RUNS_PER_MINUTE: int = 1200
    MAX_STREAMS: int = 2500
    MAX_TRIGGER_BYTES: int = 100_000
    MAX_TRIGGER_FAILURES: int = 5
    MAX_TRIGGER_REQUESTS_PER_MINUTE: int = 600
    MAX_TRIGGER_RUNS: int = 50
    MAX_UNPACKED_BYTES: int = 100_000_000
    MAX_UNSENT_UPLOAD_BYTES: int = 500 * 1024 * 1024
    MAX_UPLOAD_BYTES_PER_DAY: int = 2 * 1024**3
    MAX_VISITOR_MESSAGES_PER_HOUR: int = 60
    MAX_VISITOR_MESSAGE_CHARS: int = 8000
    MAX_VISITOR_UPLOAD_BYTES: int = 0
    MAX_WAITING_FILES: int = 40
    MAX_WAITING_REQUESTS: int = 1300
    MIN_FREE_DISK_BYTES: int = 500 * 1024 * 1024
    MODEL_TIMEOUT_SECONDS: float = 300
    PROVIDER_WAIT_SECONDS: float = 600
    REDIS_URL: str = ""
    REQUESTS_AT_ONCE: int = 4
    REQUEST_BYTES_PER_SECOND: int = 25 * 1024 * 1024
    RETRY_BASE_SECONDS: float = 1
    STORAGE: str = "default"
    TELEMETRY: bool = False
    TELEMETRY_CONTENT: bool = False
    TITLE_PRESET: str | None = None
    TRUSTED_PROXIES: int = 0
    VISITOR_DAYS: float = 30
    VISITOR_TOKENS_PER_DAY: int = 1_000_000


conf = Settings()
