"""Sensitivity of each pair's LBF to the concentration of the prior."""

import numpy as np

from pairbayes.config import AnalysisConfig, CentredPrior, Prior, UniformPrior
from pairbayes.score import create_test
from pairbayes.stats.tables import Floats, Tables

CONCENTRATIONS = (1, 4, 16, 64, 256)


class PriorSensitivity:
    def __init__(self, analysis: AnalysisConfig) -> None:
        priors: list[Prior] = [CentredPrior(concentration=[concentration]) for concentration in CONCENTRATIONS]
        priors += [UniformPrior(concentration=concentration) for concentration in CONCENTRATIONS]
        self._tests = [create_test(analysis.get_scoring(prior)) for prior in priors]

    def compute_curves(self, tables: Tables) -> Floats:
        """Return LBFs by [pair, family, concentration]. The families are `centred` and `uniform`."""
        return np.transpose([test.compute_lbf(tables) for test in self._tests]).reshape(-1, 2, len(CONCENTRATIONS))
