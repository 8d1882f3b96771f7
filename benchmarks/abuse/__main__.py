import argparse
import importlib
import pkgutil
from collections.abc import Iterator

from benchmarks import abuse
from benchmarks.abuse import Check, cases
from benchmarks.abuse.harness import play
from benchmarks.reference import report_as_they_come


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(cases.__path__) if module.name[0] != "_"]
    parser = argparse.ArgumentParser(description=abuse.__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(known)}")
    parser.add_argument("--logs", action="store_true", help="print what the site logged")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"There is no abuse named {', '.join(sorted(unknown))}. Choose from: {', '.join(known)}")
    report_as_they_come(_checks(options.names or known, options.logs))


def _checks(names: list[str], show_logs: bool) -> Iterator[Check]:
    for name in names:
        case = importlib.import_module(f"{cases.__name__}.{name}")
        print(f"{name}: {case.__doc__}", flush=True)
        yield from play(case, show_logs)


if __name__ == "__main__":
    main()
