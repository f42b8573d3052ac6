"""What the drivers of all AWS kinds share.

`kind` is what a kind declares, and `driver` turns that into a Tenure driver. Read those two first, and then
a small kind such as `services/ec2/egress_gateway.py`.
"""
