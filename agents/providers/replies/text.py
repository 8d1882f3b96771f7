"""The answer and the reasoning as they grow. The deltas add up to what is kept, unless it is restated."""

from itertools import groupby
from operator import itemgetter

from agents.providers.messages import Channel, Delta
from tools.plumbing.jsontext import clean_text

_THINKING = {"<think>": "</think>", "<thought>": "</thought>"}


class Text:
    def __init__(self) -> None:
        self._arrived: list[Delta] = []  # not yet looked at
        self._deltas: list[Delta] = []  # not yet handed on
        self._kept: dict[Channel, list[str]] = {"text": [], "reasoning": []}
        self._halves: dict[Channel, str] = {"text": "", "reasoning": ""}
        self._held = ""  # may turn out to be a tag
        self._closer = ""  # set while inside a thinking block
        self._thought = False

    def __getitem__(self, channel: Channel) -> str:
        self._absorb()
        return "".join(self._kept[channel])

    def add(self, channel: Channel, piece: str) -> None:
        self._arrived.append((channel, piece))

    def restate(self, answer: str) -> None:
        """Some of the text turned out not to belong to the answer."""
        self._absorb()
        self._kept["text"] = [clean_text(answer)]

    def take(self) -> list[Delta]:
        """What is new since the last time. Pieces that came in between are joined."""
        self._absorb()
        deltas, self._deltas = self._deltas, []
        return deltas

    def close(self) -> None:
        self._absorb()
        for channel, half in self._halves.items():
            self._route(channel, clean_text(half))
        if self._held.strip():
            self._keep("reasoning" if self._closer else "text", self._held)

    def _absorb(self) -> None:
        arrived, self._arrived = self._arrived, []
        for channel, deltas in groupby(arrived, itemgetter(0)):
            piece, self._halves[channel] = self._halves[channel] + "".join(map(itemgetter(1), deltas)), ""
            if piece and "\ud800" <= piece[-1] <= "\udbff":
                piece, self._halves[channel] = piece[:-1], piece[-1]
            self._route(channel, clean_text(piece))

    def _route(self, channel: Channel, piece: str) -> None:
        if channel == "reasoning" or self._kept["text"]:
            self._keep(channel, piece)
        elif piece:
            self._held += piece
            self._sort_opening()

    def _sort_opening(self) -> None:
        """Until the answer has begun, text may still be a thinking block, or only white space."""
        if not self._thought:
            start = self._held.lstrip()
            opener = next((tag for tag in _THINKING if start.startswith(tag)), "")
            if opener:
                self._held, self._closer, self._thought = start[len(opener) :], _THINKING[opener], True
            elif any(tag.startswith(start) for tag in _THINKING):
                return
        if self._closer:
            thought, closed, rest = self._held.partition(self._closer)
            if not closed:
                safe = max(len(thought) - len(self._closer) + 1, 0)
                thought, rest = thought[:safe], thought[safe:]
            self._keep("reasoning", thought)
            self._held = rest
            if not closed:
                return
            self._closer = ""
        self._keep("text", self._held.lstrip() if self._thought else self._held)
        self._held = ""

    def _keep(self, channel: Channel, piece: str) -> None:
        if channel == "reasoning" and not self._kept[channel]:
            piece = piece.lstrip()
        if piece:
            self._kept[channel].append(piece)
            self._deltas.append((channel, piece))
