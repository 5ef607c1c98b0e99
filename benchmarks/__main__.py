"""Run minigat and its peers in turn, and write the tables and the chart of docs/performance.md."""

import argparse
import re

from benchmarks.processes import ROOT
from benchmarks.sections import Table, sections

PAGE, CHART = ROOT / "docs/performance.md", ROOT / "docs/images/speed.png"


def markdown(table: Table) -> str:
    header, *rows = table
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---", *["--:"] * (len(header) - 1)], *rows))


def draw(table: Table) -> None:
    from matplotlib.figure import Figure

    header, *rows = table
    figure = Figure(figsize=(9, 2.4), layout="constrained")
    for axes, row in zip(figure.subplots(1, len(rows), sharey=True), rows, strict=True):
        bars = axes.barh(header[1:7], [float(cell.replace(",", "")) for cell in row[1:7]], color="#999999")
        bars[0].set_color("#0072B2")
        axes.bar_label(bars, row[1:7], padding=3)
        axes.set(title=row[0].capitalize(), xlabel="ms an epoch", xmargin=0.2, ylim=(5.6, -0.6))
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(CHART, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("only", nargs="*", metavar="TABLE", help=f"print just these: {', '.join(sections('', ''))}")
    parser.add_argument("--ppi", default="ppi", help="the PPI zip, if it is not to be downloaded")
    parser.add_argument("--minesweeper", default="minesweeper.npz", help="that file of Platonov and others' graphs")
    args = parser.parse_args()
    available, page = sections(args.ppi, args.minesweeper), PAGE.read_text(encoding="utf-8")
    if unknown := set(args.only) - available.keys():
        parser.error(f"there is no table {unknown.pop()}")

    tables = {}
    for name in args.only or available:
        tables[name] = available[name]()
        print(markdown(tables[name]), flush=True)
        page = re.sub(rf"(<!-- {name} -->\n\n)(\|.*\n)+", rf"\g<1>{markdown(tables[name])}", page)
    if not args.only:  # the page holds the figures of one whole run
        PAGE.write_text(page, encoding="utf-8")
        draw(tables["epochs"])


if __name__ == "__main__":
    main()
