"""Sets two sets of results side by side: the before and after of a driver update."""

from planrunner.reports.compare.comparison import Comparison
from planrunner.reports.compare.matching import compare
from planrunner.reports.compare.output import print_comparison, write_comparison

__all__ = ["Comparison", "compare", "print_comparison", "write_comparison"]
