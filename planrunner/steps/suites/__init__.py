"""A test's `suite`: a program of Catch2, GoogleTest or CTest, each of whose tests is a case."""
