"""minigat predict"""

import argparse
from typing import TYPE_CHECKING, Any

from minigat.cli.data_options import add_data_options, load_data
from minigat.cli.output import Output, add_json_option
from minigat.errors import MinigatError

if TYPE_CHECKING:
    from minigat.datasets import Dataset
    from minigat.models import Model
    from minigat.training.links import ScoredPairs

SHOWN = 10  # rows, when there is no file to write


def add_parser(commands: Any) -> None:
    about = "apply a saved model to a graph"
    parser = commands.add_parser("predict", help=about, description=f"{about.capitalize()}.")
    parser.set_defaults(run=run)
    parser.add_argument("model", metavar="MODEL", help="a file from minigat train --out")
    add_data_options(parser)
    parser.add_argument("--out", metavar="FILE", help="write id, class and probabilities, or the links, as CSV")
    parser.add_argument("--embeddings", metavar="FILE", help="write each node's last hidden features as CSV")
    add = parser.add_argument_group("a model from train --task links").add_argument
    add("--top", type=int, metavar="K", help=f"list the K likeliest missing links (default: {SHOWN})")
    add("--node", metavar="ID", help="only the links from this node")
    add("--pairs", metavar="FILE", help="score the pairs in this table of source and target instead")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from minigat.io.csv_files import write_csv
    from minigat.models import load_model
    from minigat.training import embed, predict

    output = Output(args)
    model = load_model(args.model)
    asked = _link_options(args, model)
    data = load_data(args, model)
    output.say("\n  ".join([f"{data.name}: {data.num_nodes:,} nodes", *data.notes]))
    summary = {"data": data.name, "task": model.info.task, "out": args.out, "embeddings": args.embeddings}
    summary |= {"rows": 0, "notes": list(data.notes)}
    hidden = embed(model, data) if args.embeddings else None

    if model.level != "pair":
        prediction = predict(model, data)
        summary |= {"rows": len(prediction.ids), "classes": prediction.class_names}
        if args.out:
            prediction.save(args.out)
            output.say(f"wrote the predictions for {len(prediction.ids):,} {model.level}s to {args.out}")
        elif hidden is None:
            _show(output, *prediction.table(), SHOWN, f"{model.level}s")
    elif asked or args.out or hidden is None:
        links = _links(args, model, data)
        summary |= {"rows": len(links), "notes": [*data.notes, *links.notes]}
        for note in links.notes:
            output.say(note)
        if args.out:
            links.save(args.out)
            output.say(f"wrote {len(links):,} scored pair{'s' * (len(links) != 1)} to {args.out}")
        else:
            header, columns = links.table()
            _show(output, header, columns, args.top or SHOWN, "pairs")
            summary["links"] = [
                dict(zip(header, row, strict=True)) for row in zip(*(c.tolist() for c in columns), strict=True)
            ]

    if hidden is not None:
        write_csv(args.embeddings, ["id", *(f"h{n}" for n in range(hidden.shape[1]))], [data.ids, *hidden.T])
        output.say(f"wrote {hidden.shape[1]:,} hidden features for each of {len(hidden):,} nodes to {args.embeddings}")
    output.result(summary)
    return 0


def _link_options(args: argparse.Namespace, model: "Model") -> list[str]:
    """Those that were given, if they fit the model and each other."""
    from minigat.arrays import check_count

    given = [f"--{name}" for name in ("top", "node", "pairs") if vars(args)[name] is not None]
    if given and model.level != "pair":
        raise MinigatError(f"{given[0]} is for a model from train --task links, and {args.model} predicts labels")
    if args.pairs is not None and len(given) > 1:
        raise MinigatError(f"--pairs scores the pairs in its file, so leave out {given[0]}")
    if args.top is not None:
        check_count(args.top, "--top")
    return given


def _links(args: argparse.Namespace, model: "Model", data: "Dataset") -> "ScoredPairs":
    from minigat.optional import require
    from minigat.training import score_links, suggest_links

    if args.pairs is None:
        return suggest_links(model, data, args.top or SHOWN, args.node)
    return score_links(model, data, require("minigat.datasets.own.pairs").read_pairs(args.pairs, data, args.encoding))


def _show(output: Output, header: list[str], columns: list[Any], shown: int, what: str) -> None:
    for row in [header, *zip(*(column[:shown] for column in columns), strict=True)]:
        output.say(" ".join(f"{cell:<12}" if isinstance(cell, str) else f"{cell:<12.4g}" for cell in row).rstrip())
    rows = len(columns[0])
    output.say(f"{min(shown, rows):,} of {rows:,} {what}; --out FILE writes them all")
