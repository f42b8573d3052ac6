"""The doctor's answers.

Start at `answers.py`, which runs a diagnosis and gives the data that `-o json` prints. `drawing` turns that
data into text or Mermaid. `move_risks` is the answer of `tenure check-move`.
"""
