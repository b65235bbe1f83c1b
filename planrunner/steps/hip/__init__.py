"""The `hip.*` steps. `named` makes one from each call, and the families add what is special."""
