from tools import tool


@tool(effect="external", approval="user", sensitive=["pin"])
def unlock_door(door: str, pin: str) -> str:
    """Unlock a door."""
    return f"{door} is open"


@tool(effect="external", approval="staff")
def open_vault() -> str:
    """Open the vault."""
    return "open"
