"""`@subscribe.watch`: keeping posts in step with the host's rows.

None of the host's code runs inside the host's commit, and the committed row is the truth. A flush
only leaves a note. The row is read after the commit, and once more before its post is released.
"""
