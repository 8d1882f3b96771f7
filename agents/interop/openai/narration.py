"""A run's events as text that only ever grows, since a Chat Completions stream can take nothing back."""

from django.utils.translation import gettext as _

from agents.services.runs.events import Event


class Narration:
    """Each model call is a paragraph. A retry goes on unseen as long as it repeats what was sent."""

    def __init__(self) -> None:
        self.started = False  # whether anything has been sent
        self.sent = ""  # of this paragraph
        self.text = ""  # this paragraph as it stands
        self.place = ""  # of the paragraph in the run

    def add(self, event: Event) -> str:
        if event.type == "reset":
            self.text = ""
        elif event.type == "tool_call":
            return self.end_paragraph()
        elif event.type == "text":
            place = event.id.partition("-")[0]
            ending = self.end_paragraph() if self.text and place != self.place else ""
            self.text, self.place = self.text + event.data["text"], place
            return ending + ("" if self.sent.startswith(self.text) else self._catch_up())
        return ""

    def finish(self, closing: str) -> str:
        ending = self.end_paragraph()
        self.text = closing
        return ending + self._catch_up()

    def end_paragraph(self) -> str:
        rest = self._catch_up()
        self.sent = self.text = ""
        return rest

    def _catch_up(self) -> str:
        if not self.text.startswith(self.sent):
            new = "\n\n".join(
                filter(None, [f"\n\n[{_('Disregard the text above: it was withdrawn.')}]", self.text])
            )
        elif self.started and self.text and not self.sent:
            new = f"\n\n{self.text}"
        else:
            new = self.text[len(self.sent) :]
        self.started, self.sent = self.started or bool(new), self.text
        return new
