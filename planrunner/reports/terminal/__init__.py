"""Results and machines, as text."""

from planrunner.reports.terminal.machine import print_machine
from planrunner.reports.terminal.summary import print_summary

__all__ = ["print_machine", "print_summary"]
