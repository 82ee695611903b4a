"""Every option, declared once with its type, default, bounds and help, in small groups.

Keywords, flags, `--help`, the reference and a run's record are all derived from these declarations.
"""
