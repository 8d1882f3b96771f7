"""Open WebUI adds its built-in tools to every chat, and works as well when none is ever called."""

from typing import Any

# Each kind can be switched off alone, so one name must be enough. Names that another client might give a
# tool that it needs, such as `search_web` or `ask_user`, count only if nothing but built-in tools is offered.
TELLING = {
    *("get_current_timestamp", "calculate_timestamp", "search_chats", "view_chat", "view_skill"),
    *("list_knowledge_bases", "query_knowledge_bases", "search_knowledge_bases", "list_knowledge", "kb_exec"),
    *("query_knowledge_files", "search_knowledge_files", "grep_knowledge_files", "view_knowledge_file"),
    *("list_chat_files", "query_chat_files", "grep_chat_files", "replace_note_content"),
    *("replace_memory_content", "list_memory_paths", "read_memory_path", "toggle_automation"),
    *("search_channel_messages", "view_channel_message", "view_channel_thread"),
}
# Open WebUI offers these only together.
COMMON = [
    {"search_web", "fetch_url"},
    {"create_tasks", "update_task"},
    {"search_calendar_events", "create_calendar_event", "update_calendar_event", "delete_calendar_event"},
    {"delegate_task", "timer"},
    *({name} for name in ("ask_user", "notify", "execute_code", "generate_image", "edit_image")),
]


def offers_unasked(tools: Any) -> bool:
    names = set(map(_name, tools)) if isinstance(tools, list) else set()
    whole = [group for group in COMMON if group <= names]
    return bool(names & TELLING) or (bool(names) and names == set().union(*whole))


def _name(tool: Any) -> str:
    match tool:
        case {"function": {"name": str(name)}}:
            return name
    return ""
