apiVersion: s3.services.k8s.aws/v1alpha1
kind: Bucket
metadata:
  name: reports
spec:
  name: tenure-example-reports
  versioning: {status: Enabled}
  lifecycle:
    rules:
      - id: expire-old-versions
        status: Enabled
        noncurrentVersionExpiration: {noncurrentDays: 30}
  tagging:
    tagSet:
      - {key: team, value: finance}
