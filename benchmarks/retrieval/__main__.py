import argparse
from pathlib import Path

from benchmarks import retrieval
from benchmarks.reference import report_as_they_come
from benchmarks.retrieval import quality, scale


def main() -> None:
    parser = argparse.ArgumentParser(
        description=retrieval.__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measure", choices=["quality", "scale"])
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--words-only", action="store_true", help="leave out the embedding model, which is downloaded"
    )
    options = parser.parse_args()
    if options.measure == "quality":
        report_as_they_come(quality.measure(options.folder, with_vectors=not options.words_only))
    report_as_they_come(scale.measure(options.folder))


if __name__ == "__main__":
    main()
