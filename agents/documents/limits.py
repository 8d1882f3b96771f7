from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    max_unpacked_bytes: int = 100_000_000
    max_chars: int = 5_000_000
    max_image_side: int = 2000
    max_image_bytes: int = 2_000_000
