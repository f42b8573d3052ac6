"""Admission and conversion webhooks: their answers, their server, their registration and certificates.

`server` receives the API server's requests and `reviews` answers them. `registration` builds the objects that
make the API server call, and `certificates` keeps the server's certificate.
"""
