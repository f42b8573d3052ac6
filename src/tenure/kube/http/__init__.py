"""HTTP connections, to the API server and to providers.

`dialer` opens a connection, `connection` reads its replies, and `pool` decides when one is used again. Start
with `transport`, which adds logging in and watches. The manual's page on performance says why
this is not a library.
"""
