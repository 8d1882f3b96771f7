"""markdown-it with Steward's rules, every step of which is paid from the text's allowance."""

from typing import Any

from markdown_it import MarkdownIt
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore, normalize
from markdown_it.rules_inline import StateInline
from markdown_it.rules_inline.state_inline import Scanned
from markdown_it.token import Token
from markdown_it.utils import EnvType

from agents.chat.markdown import arithmetic, code, direction, emphasis, links, maths, tables
from agents.chat.markdown.allowance import Allowance, TooCostly

MAX_NESTING = 30
LOOKAHEAD_STEPS = 5  # so that a long run of `![` is given up early


class _PaidTokens(list[Token]):
    """A single rule can make thousands, as a table does for the cells that its rows leave out."""

    def __init__(self, allowance: Allowance) -> None:
        self.allowance = allowance

    def append(self, token: Token) -> None:
        if token.level >= MAX_NESTING - 1:  # any deeper, and the parser would drop the text
            raise TooCostly
        self.allowance.spend()
        super().append(token)


class _InlineState(StateInline):
    def scanDelims(self, start: int, canSplitWord: bool) -> Scanned:
        return emphasis.judge(self.src, start, super().scanDelims(start, canSplitWord))


class _InlineParser(ParserInline):
    def parse(self, src: str, md: MarkdownIt, env: EnvType, tokens: list[Token]) -> list[Token]:
        state = _InlineState(src, md, env, tokens)
        self.tokenize(state)
        for rule in self.ruler2.getRules(""):
            rule(state)
        return state.tokens

    def skipToken(self, state: StateInline) -> None:
        state.env["allowance"].spend(LOOKAHEAD_STEPS)
        super().skipToken(state)


class _Parser(MarkdownIt):
    def __init__(self) -> None:
        super().__init__()
        self.inline = _InlineParser()
        self.configure("commonmark", {"html": False, "breaks": True, "maxNesting": MAX_NESTING})
        self.enable(["table", "strikethrough"])
        self.core.ruler.at("block", _read_blocks)
        for feature in (arithmetic, maths, tables, links, direction, code):
            feature.install(self)
        self.inline.ruler.before("text", "pay", _pay)
        self.block.ruler.before(
            "table", "pay", _pay, {"alt": ["paragraph", "reference", "blockquote", "list"]}
        )

    def validateLink(self, url: str) -> bool:
        return super().validateLink(url) and not arithmetic.is_factor(url)

    def blocks(self, text: str, env: EnvType) -> list[Token]:
        """The first half of parsing, which leaves what is inside each block unread."""
        state = StateCore(text, self, env)
        normalize(state)
        _read_blocks(state)
        return state.tokens


def _read_blocks(state: StateCore) -> None:
    state.tokens = _PaidTokens(state.env["allowance"])
    state.md.block.parse(state.src, state.md, state.env, state.tokens)


def _pay(state: StateBlock | StateInline, *_: Any) -> bool:
    state.env["allowance"].spend()
    return False


parser = _Parser()
