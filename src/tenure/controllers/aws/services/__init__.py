"""The kinds, in one folder for each AWS service.

Each kind has a model and a driver that is built on `drivers/kind.py`. `models/catalog.py` names them, so
that only the selected kinds are imported.
"""
