"""Clusters: `controller` says when machines can be made, and `labels` copies hosts' labels to Nodes."""
