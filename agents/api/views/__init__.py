"""One module for each kind of thing: the shapes of its requests and replies, then its views."""
