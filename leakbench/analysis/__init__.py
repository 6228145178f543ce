"""What results say: comparisons, tables of means, and ranks over data sets."""
