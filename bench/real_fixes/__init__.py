"""Real programs in which an optimisation that their authors made is undone."""
