"""S3 buckets and EC2 networks, compatible with AWS Controllers for Kubernetes (ACK). See docs/aws.md."""

from tenure.controllers.aws.target import setup

__all__ = ["setup"]
