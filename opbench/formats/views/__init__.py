"""What to say about a result, as cells and sentences that every format can use."""
