"""HIP's API as data. Nothing here imports a binding or makes a call."""
