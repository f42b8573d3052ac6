"""moto, behind layers that make it behave like AWS.

`server` passes each request through the layer of its service, such as `ec2` or `s3`, and then to moto.
`serving` puts that on a port.
"""
