"""How far two values lie apart, and how far rounding may take them."""
