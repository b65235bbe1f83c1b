from io import StringIO

from planrunner.reports.compare import print_comparison


def printed(comparison):
    stream = StringIO()
    print_comparison(comparison, stream)
    return stream.getvalue()


def squeezed(text):
    """Its lines, without the padding of their columns."""
    return [" ".join(line.split()) for line in text.splitlines()]
