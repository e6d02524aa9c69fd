"""The survey: dualfit beside its peers on many kinds of work, each called as its users call it.

A row of `cases` names the data, dualfit's call, the peers' calls and a check of quality. Its ratio
is the time of the fastest peer that passes the check, over dualfit's.
"""
