"""Programs with planted bugs, and inputs for each bug, to measure how findings are grouped.

The programs and the labels were written by a model that had not seen the grouping rule. A bug is
one mistake with one natural fix, marked with a `BUG name:` comment where the fix goes. Each input
sets off its own bug and no other.
"""
