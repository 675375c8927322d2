"""Whole synthetic logs: who meets which item, and the columns beside them."""
