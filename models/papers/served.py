"""WhatsNextApp as a model that the engine serves."""

import numpy as np
from scipy.special import softmax

from nextcast.models.compiled import Array
from nextcast.models.engine.model import Scores, Vocabulary
from nextcast.models.engine.observe import View
from nextcast.models.errors import newer_format
from nextcast.models.model_file import ModelFile
from nextcast.models.onnx_graph import load_graph
from nextcast.models.papers.live_sequences import latest_apps
from nextcast.models.papers.sequences import PADDING, tokens_of
from nextcast.models.predictions import LIST_LENGTH

METHOD = "whatsnextapp"
LAYOUT = 1  # of this method's settings and tensors


class WhatsNextAppModel:
    """Names the user's own apps and widely shared ones. Its file holds other apps only as keys."""

    handover = 1  # the paper's network is made for new users
    reads_states = True

    def __init__(self, file: ModelFile) -> None:
        if file.settings["layout"] > LAYOUT:
            raise newer_format("the WhatsNextApp model", file.settings["layout"], LAYOUT)
        self.kind, self.version = file.kind, file.version
        self.fingerprint = file.tensors["fingerprint"]
        self.vocabulary = Vocabulary(file.settings["shared"])
        self._window_s, self._length = file.settings["window_s"], file.settings["length"]
        self._keys = file.tensors["keys"]
        self._shared_tokens = tokens_of(self.vocabulary.keys, self._keys)
        self._network = load_graph(file.tensors["network.onnx"])

    def adopt(self, states: Array, rows: Array) -> None:
        """The network keeps no state between events, so there is none to rebuild."""

    def score(self, view: View, states: Array, advance: bool) -> Scores:
        keys = latest_apps(view.copies, view.moments["clock"], self._window_s, self._length)
        tokens = tokens_of(keys, self._keys)
        (logits,) = self._network({"tokens": tokens})
        users = np.arange(len(tokens))[:, None]
        by_token = np.pad(logits, ((0, 0), (1, 0)))
        by_token[:, PADDING] = by_token[users, tokens[:, -1:]] = -np.inf
        by_token = softmax(by_token, axis=1)

        held = tokens_of(view.moments["keys"], self._keys)
        chances = by_token[users, held]
        by_token[users, held] = 0
        new = by_token.sum(axis=1, keepdims=True)
        shares = by_token[:, self._shared_tokens] / np.maximum(new, 1e-30)
        suggested = np.argsort(-shares, axis=1)[:, :LIST_LENGTH].copy()
        return Scores(np.hstack([chances, new]), None, suggested, shares[users, suggested])
