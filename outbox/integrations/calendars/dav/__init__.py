"""CalDAV (RFC 4791) as five kinds of request on the guarded HTTP client.

The caldav library is not used: it opens connections of its own, past the address guard, takes logins from .netrc,
and brings an HTTP stack that replaces urllib3 for the whole process.
"""
