"""Rebooting the host of an unhealthy Machine.

`controller` goes through the phases. The annotation that holds a host off and the taint on its Node are
disposable external resources, in `drivers`, so they go when no phase asks for them or the object is deleted.
"""
