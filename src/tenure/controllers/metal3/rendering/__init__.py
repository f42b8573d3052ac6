"""From a template and its inputs to a host's metaData and networkData. Pure functions.

`inputs` says what is needed, `metadata` and `network` render, and `documents` writes the result as YAML.
"""
