"""Puts made-up runs on the disk."""

import json


def write_journal(path, run):
    """`path` is a folder, or a name that ends in .jsonl."""
    file = path if path.suffix == ".jsonl" else path / "results.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    lines = [run.header, *run.cases, *([run.end] if run.end else [])]
    file.write_text("".join(json.dumps(line.to_json()) + "\n" for line in lines))
