"""`--baseline`: the results of a good node, as the specification of the others."""

from planrunner.reports.baseline.good_node import Baseline
from planrunner.reports.baseline.judge import Judge, judged_against

__all__ = ["Baseline", "Judge", "judged_against"]
