"""Mistakes that authors make, planted in working programs, to measure the explorer.

`mistakes.py` lists them, and `programs.py` has what they are planted in. `incidents.py` shows, without the
explorer, that each does harm. `python -m tests.explorer.corpus.score`
prints the score.
"""
