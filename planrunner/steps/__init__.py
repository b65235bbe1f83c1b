"""What runs inside a case: the registry of steps, their interpreter, and the steps themselves."""
