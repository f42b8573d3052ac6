"""From a Secret to requests. Only `session` imports the SDK.

`login` turns a `site` and its Secret into a logged-in project. `api` and `compute` have the requests, and
`errors` says what each answer means.
"""
