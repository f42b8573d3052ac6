"""S3, EC2, SQS, IAM, DynamoDB and RDS, compatible with AWS Controllers for Kubernetes (ACK).

See docs/providers/aws.md.
"""

from tenure.controllers.aws.target import setup

__all__ = ["setup"]
