"""What a person would see at a place on a page."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pypdfium2 import raw

Box = tuple[float, float, float, float]  # left, bottom, right, top


class Ink:
    def __init__(self, page: Any) -> None:
        self._page, self._box = page, page.get_bbox()
        self._rules: dict[int, list[tuple[float, float]]] = defaultdict(list)  # by height
        self._walls: dict[int, set[int]] = defaultdict(set)  # upright lines, by height in tens
        for path in page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1):
            left, bottom, right, top = path.get_bounds()
            if top - bottom < 2.5 < right - left:
                self._rules[round((bottom + top) / 2)].append((left, right))
            elif right - left < 2.5 and 6 < top - bottom < 15_000:
                for height in range(round(bottom / 10), round(top / 10) + 1):
                    self._walls[height].add(round((left + right) / 2))
        # A reviewer's line through a word lies on top of the page.
        for left, bottom, right, top in _struck_areas(page):
            for height in range(round(0.65 * bottom + 0.35 * top), round(0.35 * bottom + 0.65 * top) + 1):
                self._rules[height].append((left, right))

    def cell_around(self, across: float, height: float) -> tuple[float, float] | None:
        """The lines to the left and right, in a table that has lines between its columns."""
        walls = self._walls.get(round(height / 10), ())
        if len(walls) < 3 or not min(walls) < across < max(walls):
            return None
        return max(wall for wall in walls if wall <= across), min(wall for wall in walls if wall > across)

    def is_outside(self, box: Box) -> bool:
        left, bottom, right, top = self._box
        return box[2] < left or box[0] > right or box[3] < bottom or box[1] > top

    def is_struck(self, left: float, right: float, baseline: float, size: float) -> bool:
        """Whether a thin line runs through the middle of the letters."""
        if not self._rules or size > 100:
            return False
        heights = range(round(baseline + 0.2 * size), round(baseline + 0.45 * size) + 1)
        rules = (rule for height in heights for rule in self._rules.get(height, ()))
        return any(min(right, end) - max(left, start) > 0.7 * (right - left) for start, end in rules)

    def is_blank(self, box: Box) -> bool:
        """White text on a dark ground is seen, and so is the scan that invisible text lies on."""
        picture, positions = self._picture
        (left, right), (top, bottom) = map(sorted, zip(positions(*box[:2]), positions(*box[2:]), strict=True))
        margin = (bottom - top) // 4
        darkest, lightest = picture.crop((left, top + margin, right + 1, bottom - margin + 1)).getextrema()
        return lightest - darkest < 16

    @functools.cached_property
    def _picture(self) -> tuple[Any, Any]:
        bitmap = self._page.render(scale=1000 / max(self._page.get_size()), grayscale=True)
        return bitmap.to_pil().convert("L"), bitmap.get_posconv(self._page).to_bitmap


def _struck_areas(page: Any) -> Iterator[Box]:
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        note, area = raw.FPDFPage_GetAnnot(page, number), raw.FS_QUADPOINTSF()
        if raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_STRIKEOUT:
            for line in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
                raw.FPDFAnnot_GetAttachmentPoints(note, line, area)
                xs, ys = (area.x1, area.x2, area.x3, area.x4), (area.y1, area.y2, area.y3, area.y4)
                if max(ys) - min(ys) < 200:
                    yield min(xs), min(ys), max(xs), max(ys)
        raw.FPDFPage_CloseAnnot(note)
