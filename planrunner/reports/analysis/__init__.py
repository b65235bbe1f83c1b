"""What the records mean: verdict, gaps, common factors and odd hosts. Writes nothing."""
