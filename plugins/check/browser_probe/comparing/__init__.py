"""Finds the faults that throw nothing, by comparing a page's snapshot with an earlier one."""
