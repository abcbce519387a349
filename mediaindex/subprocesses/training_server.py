"""The training subprocess. It runs one training or comparison, at low CPU priority."""

import os
from collections.abc import Sequence

from analysis.core.errors import AnalysisError, TrainingError
from analysis.models import Model
from analysis.training.comparison import ModelComparison, compare_models
from analysis.training.movies import TrainingMovie
from mediaindex.subprocesses.rpc_server import RpcServer
from mediaindex.subprocesses.stored_features import DamagedFeaturesError


class TrainingServer(RpcServer):
    def train(self, kind: str, name: str, movies: Sequence[TrainingMovie], base: Model) -> bytes:
        from analysis.training.train import (
            train_model,  # imports torch, which `compare` doesn't need
        )

        return train_model(kind, name, movies, base, self._report_step).to_bytes()

    def compare(
        self,
        candidate: Model,
        production: Model,
        movies: Sequence[TrainingMovie],
        production_movies: Sequence[TrainingMovie],
    ) -> ModelComparison:
        return compare_models(
            candidate,
            production,
            movies,
            lambda fraction: self._report_step(fraction, "Scoring"),
            production_movies,
        )

    def translate_error(self, error: Exception) -> Exception | None:
        if isinstance(error, DamagedFeaturesError):
            return error
        return TrainingError(str(error)) if isinstance(error, AnalysisError) else None

    def _report_step(self, fraction: float, step: str) -> None:
        self.report_progress((fraction, step))


if __name__ == "__main__":
    os.nice(10)
    TrainingServer.serve()
