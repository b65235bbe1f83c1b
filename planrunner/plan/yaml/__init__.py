"""YAML 1.2 with positions, which refuses what people type by mistake instead of misreading it."""

from planrunner.plan.yaml.node import Node
from planrunner.plan.yaml.reader import Document, read_file, read_text

__all__ = ["Document", "Node", "read_file", "read_text"]
