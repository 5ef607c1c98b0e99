"""The usual networks: a few settings, from which a list of layers is built."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from minigat.arrays import check_count
from minigat.equations.dropout import check_rate
from minigat.errors import MinigatError
from minigat.models.attention import ATTENTIONS, MakeAttention
from minigat.models.layer import Layer
from minigat.models.layers import LAYERS
from minigat.models.layers.weighted import Skip

# The members of the family that have no attention: the kind of their layers, and its settings.
OTHER_MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "sage": ("sage", {"aggregate": "mean"}),
    "sage-max": ("sage", {"aggregate": "max"}),
    "gin": ("gin", {}),
    "mlp": ("dense", {}),
}
MODELS = (*ATTENTIONS, *OTHER_MODELS)
# BatchNorm's running variance starts at 1. With the usual momentum of 0.1 it needs a hundred steps to come down to that
# of word features, and validation means nothing until then.
NORMS: dict[str, tuple[str, dict[str, Any]]] = {"batch": ("batch_norm", {"momentum": 0.5}), "layer": ("layer_norm", {})}
MAX_LAYERS = 1000


@dataclass(frozen=True)
class Architecture:
    """The defaults are the paper's network for Cora and Citeseer."""

    model: str | MakeAttention = "gat"  # one of MODELS, or a Score
    hidden: int | Sequence[int] = 8  # features a head: one number for each hidden layer
    heads: int | Sequence[int] = 8  # for all hidden layers, or for each; concatenated
    output_heads: int = 1  # averaged
    activation: str = "elu"
    skip: Skip | Sequence[Skip] = False  # for all layers, or for each with the output layer last
    dropout: float = 0.6
    attention_dropout: float | None = None  # None follows `dropout`
    value_dropout: float | None = None
    dense_output: bool = False  # the output layer sees only the node itself
    readout: str | None = None  # "sum" or "mean": one output a graph, from a dense output layer
    dtype: str = "float32"
    _: KW_ONLY
    layers: int | None = None  # how many pass messages, all hidden ones alike; None leaves the number to `hidden`
    norm: str | None = None  # "batch" or "layer", between each hidden layer and its σ
    hidden_dropout_only: bool = False  # `dropout` spares the data's features, α and the values

    def __post_init__(self) -> None:
        if not callable(self.model) and self.model not in MODELS:
            raise MinigatError(f"unknown model {self.model!r}; choose from {', '.join(MODELS)}")
        if self.readout not in (None, "sum", "mean"):
            raise MinigatError(f"readout must be 'sum' or 'mean', not {self.readout!r}")
        if self.norm not in (None, *NORMS):
            raise MinigatError(f"norm must be 'batch', 'layer' or None, not {self.norm!r}")
        if self.layers is not None:
            check_count(self.layers, "layers")
            if self.layers > MAX_LAYERS:
                raise MinigatError(f"layers can be at most {MAX_LAYERS:,}, not {self.layers:,}")
        for name in "hidden", "heads", "skip":
            if isinstance(vars(self)[name], list | np.ndarray):
                vars(self)[name] = tuple(vars(self)[name])
        vars(self)["dtype"] = np.dtype(self.dtype).name
        for heads, width in self.hidden_layers:
            check_count(heads, "heads")
            check_count(width, "hidden")
        check_count(self.output_heads, "output_heads")
        for rate in self.dropout, self.attention_dropout, self.value_dropout:
            check_rate(rate or 0)
        self.skips  # noqa: B018 (raises if the lengths disagree)

    @property
    def hidden_layers(self) -> list[tuple[int, int]]:
        """Heads and width of each hidden layer."""
        widths = list(self.hidden) if isinstance(self.hidden, Sequence) else [self.hidden]
        if self.layers is not None:
            count = self.layers if self.dense_output or self.readout else self.layers - 1
            widths = _each(widths[:1] if len(set(widths)) == 1 else widths, count, "hidden", "hidden layers")
        return list(zip(_each(self.heads, len(widths), "heads", "hidden layers"), widths, strict=True))

    @property
    def skips(self) -> list[Skip]:
        return _each(self.skip, len(self.hidden_layers) + 1, "skip", "layers")

    def outline(self, in_features: int, out_features: int, edge_dim: int = 0) -> list[tuple[str, dict[str, Any]]]:
        """The kind and the settings of each layer: hidden layers with σ, then an output layer without."""
        layers: list[tuple[str, dict[str, Any]]] = []
        sizes = [*self.hidden_layers, (self.output_heads, out_features)]
        for number, ((heads, width), skip) in enumerate(zip(sizes, self.skips, strict=True)):
            hidden = number < len(sizes) - 1
            columns = heads * width if hidden else width
            if not hidden and self.readout:
                layers.append(("readout", {"how": self.readout}))
            if not hidden and (self.dense_output or self.readout):
                kind, own = OTHER_MODELS["mlp"]
            elif self.name in OTHER_MODELS:
                kind, own = OTHER_MODELS[self.name]
            else:
                kind, own = "gat", {"out_features": width, "heads": heads, "concat": hidden, "edge_dim": edge_dim}
                own |= self._attention_settings()
            if kind == "gin":  # an MLP with only as many hidden numbers as there are classes would learn badly
                own = {"hidden": columns if hidden else max(columns, min(in_features, 64))}
            if kind == "dense" and skip == "learned" and self.norm:  # W_skip would only be a second W
                skip = False
            dropout = 0.0 if self.hidden_dropout_only and number == 0 else self.dropout
            shared = {"in_features": in_features, "out_features": columns, "dropout": dropout, "skip": skip}
            activation = self.activation if hidden and not self.norm else None
            layers.append((kind, shared | {"activation": activation, "dtype": self.dtype} | own))
            if hidden and self.norm:
                kind, own = NORMS[self.norm]
                layers.append((kind, {"width": columns, "dtype": self.dtype} | own))
                layers.append(("activation", {"activation": self.activation}))
            in_features = columns
        return layers

    def _attention_settings(self) -> dict[str, Any]:
        rates = {"attention_dropout": self.attention_dropout, "value_dropout": self.value_dropout}
        if self.hidden_dropout_only:
            rates = {site: rate or 0.0 for site, rate in rates.items()}
        return {"attention": self.model, **rates}

    def build(self, in_features: int, out_features: int, edge_dim: int, rng: np.random.Generator) -> list[Layer]:
        """The layers of `outline`, with their first weights drawn from `rng`."""
        outline = self.outline(in_features, out_features, edge_dim)
        return [
            LAYERS[kind](**settings, **({"seed": rng} if "in_features" in settings else {}))
            for kind, settings in outline
        ]

    @property
    def takes_edge_features(self) -> bool:
        attention = self.model if callable(self.model) else ATTENTIONS.get(self.model)
        return getattr(attention, "takes_edge_features", False)

    @property
    def name(self) -> str:
        return self.model if isinstance(self.model, str) else "custom"


def _each(setting: Any, count: int, name: str, what: str) -> list[Any]:
    values = list(setting) if isinstance(setting, Sequence) and not isinstance(setting, str) else [setting]
    if len(values) not in (1, count):
        raise MinigatError(f"{name} has {len(values)} entries for {count} {what}; give one, or one for each")
    return values * count if len(values) == 1 else values
