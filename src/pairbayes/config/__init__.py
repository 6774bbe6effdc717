"""The typed config model, which defines the validation, the defaults, the schema and the reference."""

from pairbayes.config.analysis import AnalysisConfig, Scoring, Selection
from pairbayes.config.dataset import DatasetConfig, VariableConfig
from pairbayes.config.loading import validate_model
from pairbayes.config.priors import CentredPrior, ExplicitPrior, MixturePrior, Prior, UniformPrior
from pairbayes.config.root import Config

__all__ = [
    "AnalysisConfig",
    "CentredPrior",
    "Config",
    "DatasetConfig",
    "ExplicitPrior",
    "MixturePrior",
    "Prior",
    "Scoring",
    "Selection",
    "UniformPrior",
    "VariableConfig",
    "validate_model",
]
