"""What every layer shares: errors, units, limits, the machine and result records."""
