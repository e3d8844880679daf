"""A converted model against its original: which nodes lose the precision, and the least that restores it."""
