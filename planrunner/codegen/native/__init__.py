"""`repeat: {native: true}`: a loop that runs in the worker as compiled code, without Python."""
