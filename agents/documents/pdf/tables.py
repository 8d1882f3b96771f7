"""Finds the phrases that stand in rows and columns, with or without lines between them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, permutations

# Distances are in font sizes.
MAX_ROW_GAP = 3.5
PROSE_WIDTH = 10
MARGIN_LINES = 3  # that a page's header or footer may have


@dataclass(frozen=True)
class Phrase:
    """Words on one line with no wide gap between them."""

    order: int
    text: str
    left: float
    right: float
    baseline: float
    size: float
    turns: int

    def is_beside(self, other: "Phrase") -> bool:
        is_level = abs(self.baseline - other.baseline) <= 0.45 * min(self.size, other.size)
        return is_level and self.turns == other.turns


@dataclass
class Table:
    phrases: list[Phrase]
    rows: list[list[str]]
    columns: list["_Column"]


@dataclass
class _Column:
    left: float
    right: float

    def overlap(self, other: "Phrase | _Column") -> float:
        """Negative if they are apart."""
        return min(self.right, other.right) - max(self.left, other.left)


Row = list[Phrase]


def find_tables(phrases: list[Phrase], *, may_split: bool = True) -> Iterator[Table]:
    for rows in _blocks(_rows(phrases)):
        members = [phrase for row in rows for phrase in row]
        if may_split and _is_prose(members):  # a page set in columns, any of which may have a table
            for flow in _flows(members):
                yield from find_tables(flow, may_split=False)
        elif len(columns := _columns(rows)) > 1 and not _is_justified_text(rows):
            yield Table(members, _cells(rows, columns), columns)


def left_open(tables: list[Table], phrases: list[Phrase]) -> Table | None:
    """The table that ends the page, if it has headings that the next page may lack."""
    for table in tables:
        bottom = min(phrase.baseline for phrase in table.phrases)
        below = _rows([phrase for phrase in phrases if phrase.baseline < bottom])
        if len(below) <= MARGIN_LINES and not any(map(_is_figure, table.rows[0])):
            return table
    return None


def continue_table(table: Table, phrases: list[Phrase]) -> list[Table]:
    """The page's tables, if it starts with more rows of this one. Its headings then have a negative order.

    Without them, a column that is empty on this page would vanish, and the later ones move up.
    """
    rows = _rows(phrases)
    for number, row in enumerate(rows[: MARGIN_LINES + 1]):
        if len(row) < 2:
            continue
        met = [[column for column in table.columns if column.overlap(phrase) > 0] for phrase in row]
        fits = all(len(columns) == 1 for columns in met) and len({id(one[0]) for one in met}) == len(row)
        if fits and any(_is_figure(phrase.text) for phrase in row):
            above = replace(row[0], baseline=row[0].baseline + 1.2 * row[0].size)
            headings = [
                replace(
                    above, order=place - len(table.columns), text=text, left=column.left, right=column.right
                )
                for place, (text, column) in enumerate(zip(table.rows[0], table.columns, strict=True))
            ]
            return list(find_tables(headings + [phrase for rest in rows[number:] for phrase in rest]))
        if fits:  # it has headings of its own
            break
    return []


def _is_figure(text: str) -> bool:
    return sum(map(str.isdigit, text)) > sum(map(str.isalpha, text))


def _rows(phrases: list[Phrase]) -> list[Row]:
    rows: list[Row] = []
    for phrase in sorted(phrases, key=lambda phrase: (phrase.turns, -phrase.baseline)):
        if rows and phrase.is_beside(rows[-1][0]):
            rows[-1].append(phrase)
        else:
            rows.append([phrase])
    return [sorted(row, key=lambda phrase: phrase.left) for row in rows]


def _blocks(rows: list[Row]) -> Iterator[list[Row]]:
    """Runs of rows, of which at least two have several phrases."""
    block: list[Row] = []
    for row in [*rows, []]:
        if block and not (row and _belongs(row, block)):
            # What follows the last full row is a new paragraph, unless it is clearly part of a cell.
            end = max(number for number, kept in enumerate(block) if len(kept) > 1) + 1
            last_row = block[end - 1]
            while end < len(block) and _is_in_a_cell(block[end][0], last_row, block[0]):
                end += 1
            if end > 1 and (sum(len(kept) > 1 for kept in block) > 1 or block[1][0].left > block[0][0].right):
                yield block[:end]
            block = []
        if block or len(row) > 1:
            block.append(row)


def _is_in_a_cell(phrase: Phrase, last_row: Row, header: Row) -> bool:
    return phrase.left > header[0].right or last_row[0].order < phrase.order < last_row[-1].order


def _belongs(row: Row, block: list[Row]) -> bool:
    first, above = row[0], block[-1][0]
    if first.turns != above.turns or above.baseline - first.baseline > MAX_ROW_GAP * above.size:
        return False
    if len(row) > 1:
        return True
    full = next(kept for kept in reversed(block) if len(kept) > 1)
    spanned = sum(first.left < phrase.right and phrase.left < first.right for phrase in full)
    return spanned < 2 and first.size < 1.15 * max(phrase.size for phrase in full)


def _columns(rows: list[Row]) -> list[_Column]:
    """The fullest rows go first, so that a phrase across several columns does not join them."""
    columns: list[_Column] = []
    for row in sorted(rows, key=len, reverse=True):
        for phrase in row:
            met = [column for column in columns if column.overlap(phrase) > 0]
            if not met:
                columns.append(_Column(phrase.left, phrase.right))
            elif len(met) == 1:
                met[0].left, met[0].right = min(met[0].left, phrase.left), max(met[0].right, phrase.right)
    columns.sort(key=lambda column: column.left)
    return _joined_to_headers(columns, rows)


def _joined_to_headers(columns: list[_Column], rows: list[Row]) -> list[_Column]:
    """A heading may be aligned otherwise than its values, and so not stand above them.

    They go to the side on which more of them find a heading. Where the page leaves that open, they keep
    a column without a heading.
    """
    used: list[set[int]] = [set() for _ in columns]  # the rows that have something in each column
    for number, row in enumerate(rows):
        for phrase in row:
            used[_place(phrase, columns)].add(number)
    headless = [place for place, numbers in enumerate(used) if numbers and 0 not in numbers]

    def strays(side: int) -> list[int]:
        beside = [(place, used[place + side]) for place in headless if 0 <= place + side < len(columns)]
        return [place for place, numbers in beside if 0 in numbers and not numbers & used[place]]

    leftwards, rightwards = strays(-1), strays(1)
    side = -1 if len(leftwards) > len(rightwards) else 1
    moved = [] if len(leftwards) == len(rightwards) else max(leftwards, rightwards, key=len)
    for place in moved:
        own, headed = columns[place], columns[place + side]
        headed.left, headed.right = min(own.left, headed.left), max(own.right, headed.right)
    return [column for place, column in enumerate(columns) if place not in moved]


def _place(phrase: Phrase, columns: list[_Column]) -> int:
    met = (number for number, column in enumerate(columns) if column.overlap(phrase) > 0)
    return next(met, max(range(len(columns)), key=lambda number: columns[number].overlap(phrase), default=0))


def _is_justified_text(rows: list[Row]) -> bool:
    """Its stretched spaces are narrow for a table's, and do not stand below each other."""
    gaps = [(before, after) for row in rows for before, after in pairwise(row)]
    starts, ends = Counter(round(gap[1].left) for gap in gaps), Counter(round(gap[0].right) for gap in gaps)
    chance = sum(
        after.left - before.right < 2.5 * after.size
        and starts[round(after.left)] == ends[round(before.right)] == 1
        for before, after in gaps
    )
    return chance > len(gaps) / 2


def _is_prose(phrases: list[Phrase]) -> bool:
    """Whether it is running text beside other text, each drawn from top to bottom in its turn."""
    flows = [flow for flow in _flows(phrases) if len(flow) > 2]
    spans = [_Column(min(part.left for part in flow), max(part.right for part in flow)) for flow in flows]
    texts = ["".join(phrase.text for phrase in flow) for flow in flows]
    is_wordy = [sum(map(str.isalpha, text)) > sum(map(str.isdigit, text)) for text in texts]
    is_wide = [
        span.right - span.left > PROSE_WIDTH * flow[0].size for span, flow in zip(spans, flows, strict=True)
    ]
    # A table that is drawn cell by cell also goes back up, but then on to the left of its next row.
    is_by_rows = any(min(part.right for part in flow) < flow[0].left - 4 * flow[0].size for flow in flows[1:])
    return not (is_by_rows and len(flows) > 2) and any(
        is_wide[one] and is_wordy[other] and spans[one].overlap(spans[other]) < 0
        for one, other in permutations(range(len(flows)), 2)
    )


def _flows(phrases: list[Phrase]) -> list[list[Phrase]]:
    """In the order of drawing, split where that goes back up the page."""
    drawn = sorted(phrases, key=lambda phrase: phrase.order)
    flows = [drawn[:1]]
    for before, after in pairwise(drawn):
        if after.baseline - before.baseline > 2 * after.size:
            flows.append([])
        flows[-1].append(after)
    return flows


def _cells(rows: list[Row], columns: list[_Column]) -> list[list[str]]:
    places = {phrase: _place(phrase, columns) for row in rows for phrase in row}
    table: list[list[str]] = []
    above: dict[int, Phrase] = {}
    drawn = sorted(places, key=lambda phrase: phrase.order)
    is_by_rows = any(places[after] < places[before] for before, after in pairwise(drawn))
    for row in rows:
        # The next line of a cell is drawn straight after it, before the cells to its right.
        last = max((phrase.order for phrase in above.values()), default=-1)
        is_wrapped = any(phrase.order < last for phrase in row) and all(
            places[phrase] in above and phrase.order == above[places[phrase]].order + 1 for phrase in row
        )
        if not (is_by_rows and is_wrapped and len(row) < len(above)):
            table.append([""] * len(columns))
            above = {}
        for phrase in row:
            place = places[phrase]
            gap = " " if place in above and phrase.is_beside(above[place]) else "\n"
            table[-1][place] = f"{table[-1][place]}{gap}{phrase.text}".strip()
            above[place] = phrase
    return table
