"""Staff take a conversation over from its agent, and give it back."""
