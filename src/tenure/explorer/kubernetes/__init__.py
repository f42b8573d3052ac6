"""The explorer's own access to the control plane, and the manifests that it applies there."""
