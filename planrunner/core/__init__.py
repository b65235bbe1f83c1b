"""What every layer shares: errors, units, the machine, result records and expressions."""
