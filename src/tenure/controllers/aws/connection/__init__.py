"""From an object to a request that AWS answers.

`logins` chooses the region and role for an object, `cloud` keeps the connections, and `errors` says what
each answer means. Only `sdk` imports the SDK.
"""
